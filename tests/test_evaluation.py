import json
import shutil

import numpy as np
import pytest
from helpers import FAQ_FILE, PAIRS, PAIRS_FILE, TEXTS, ok, qst, write_csv
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from qstransformer import Matcher, QuestionIndex
from qstransformer.evaluation.metrics import pair_metrics
from qstransformer.evaluation.thresholds import threshold_for_precision


def test_figures_agree_with_scikit_learn(matcher, tmp_path):
    rows = [[*pair[:3], "ab"[n % 2]] for n, pair in enumerate(PAIRS)]
    source = write_csv(tmp_path / "in.csv", [["query1", "query2", "label", "category"], *rows])
    results = json.loads(ok("evaluate", source, "--json").out)
    labels, scores = [pair.label for pair in PAIRS], matcher.predict(TEXTS)
    called = scores >= matcher.threshold
    for name in ("accuracy", "precision", "recall", "f1"):
        assert results[name] == pytest.approx(getattr(metrics, f"{name}_score")(labels, called))
    assert results["auc"] == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert results["categories"]["b"]["accuracy"] == pytest.approx(metrics.accuracy_score(labels[1::2], called[1::2]))


def test_known_values():
    results = pair_metrics([1] * 8 + [0] * 2, [0.95] * 10, 0.5)
    assert results["accuracy_interval"] == pytest.approx([0.4902, 0.9433], abs=1e-4)
    assert results["confusion_matrix"] == {"tp": 8, "fp": 2, "fn": 0, "tn": 0}
    assert (results["calibration_error"], results["majority_baseline"]) == pytest.approx((0.15, 0.8))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9))), st.floats(0.1, 1))
def test_the_threshold_is_the_lowest_that_reaches_the_precision(cases, precision):
    right, scores = np.array([(1, 10), *cases]).T / [[1], [10]]
    reaching = [score for score in scores if right[scores >= score].mean() >= precision]
    assert threshold_for_precision(right, scores, precision) == min(reaching)


def test_a_threshold_for_a_precision_is_saved(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    results = json.loads(ok("evaluate", PAIRS_FILE, "--model", folder, "--precision", 1, "--save", "--json").out)
    assert results["precision"] == 1 and Matcher.from_pretrained(folder).threshold == results["threshold"]
    assert json.loads(ok("evaluate", PAIRS_FILE, "--model", folder, "--json").out) == results
    assert "folder of your own" in qst("evaluate", PAIRS_FILE, "--precision", 1, "--save").error


def test_the_report_stands_alone_and_keeps_markup_as_text(tmp_path):
    source = write_csv(
        tmp_path / "in.csv", [["query1", "query2", "label"], *(p[:3] for p in PAIRS), ["<b>粗", "<b>粗", 0]]
    )
    ok("evaluate", source, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;粗" in page and "<b>" not in page
    assert "data:image/png" in page and "http" not in page.partition("base64")[0]


def test_an_faq_is_asked_what_was_held_out(tmp_path):
    ok("index", FAQ_FILE, "--output", tmp_path)
    results = json.loads(ok("evaluate", FAQ_FILE, "--index", tmp_path, "--precision", 0.9, "--save", "--json").out)
    assert results["right"] + results["wrong"] + results["refused"] == results["questions"]
    assert results["without_an_answer"]["questions"] > 0 == results["without_an_answer"]["right"]
    assert results["precision"] >= 0.9 and results["recall"] > 0.5
    assert QuestionIndex.load(tmp_path).threshold == results["threshold"]
