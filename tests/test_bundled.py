import json

import numpy as np
import pytest
from helpers import PAIRS_FILE, ROOT, TEXTS, ok, torch_scores

from qstransformer import Matcher
from qstransformer.data.pairs import read_pairs
from qstransformer.evaluation.metrics import evaluate_pairs
from qstransformer.export.folder import BUNDLED_FOLDER

BEHAVIOUR = read_pairs(ROOT / "tests/behaviour.csv")


def behaviour_accuracy(matcher):
    return evaluate_pairs(BEHAVIOUR, matcher.predict(pair[:2] for pair in BEHAVIOUR), matcher.threshold)["accuracy"]


def test_it_tells_opposites_names_and_numbers_apart(matcher):
    assert behaviour_accuracy(matcher) >= 0.9


def test_its_int8_graph_follows_its_weights_in_any_batch_and_order(matcher):
    scores = matcher.predict(TEXTS)
    assert np.abs(scores - torch_scores(BUNDLED_FOLDER, TEXTS)).mean() < 0.01
    assert scores == pytest.approx([matcher.predict([pair[::-1]])[0] for pair in TEXTS], abs=1e-3)


def test_fine_tuning_keeps_the_mended_kinds_and_reports_before_and_after(tmp_path):
    flags = ["--train_file", PAIRS_FILE, "--model_name_or_path", "bundled", "--num_train_epochs", 0.5]
    assert {"validation_before", "validation"} == set(json.loads(ok("train", *flags, "--output_dir", tmp_path).out))
    assert behaviour_accuracy(Matcher.from_pretrained(tmp_path)) >= 0.9
