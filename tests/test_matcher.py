import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from datasets import Dataset
from helpers import PAIRS_FILE, TEXTS, TRAINING_STACK, ok, python, qst, torch_scores, without
from hypothesis import given
from hypothesis import strategies as st

from qstransformer import Matcher, QSTForSequenceClassification, QSTTokenizer

questions = st.text(
    st.sampled_from("感冒發燒了吗ＣＴab 39?𬭊😭é\u0301ﬃ[SEP]") | st.characters(codec="utf-8"), max_size=80
)


@pytest.fixture(scope="module", params=["trained", "trained_paper"])
def both(request):
    folder = request.getfixturevalue(request.param)
    return (
        Matcher.from_pretrained(folder),
        QSTTokenizer.from_pretrained(folder),
        QSTForSequenceClassification.from_pretrained(folder),
    )


@given(pairs=st.lists(st.tuples(questions, questions), min_size=1, max_size=6))
def test_the_runtime_scores_any_text_as_pytorch_does(both, pairs):
    matcher, tokenizer, model = both
    pairs = [(f"问{first}", f"{second}吗") for first, second in pairs]
    expected = model(**tokenizer(pairs, padding=True, return_tensors="pt")).logits.softmax(-1)[:, 1].detach()
    np.testing.assert_allclose(matcher.predict(pairs), expected, atol=1e-5)


def test_batch_order_and_sides_move_no_score(matcher):
    scores = matcher.predict(TEXTS)
    np.testing.assert_allclose([matcher.predict([pair])[0] for pair in TEXTS], scores, atol=1e-5)
    np.testing.assert_allclose(matcher.predict(pair[::-1] for pair in TEXTS[::-1])[::-1], scores, atol=1e-5)
    assert matcher.predict([]).shape == (0,)


def test_rank_and_align(matcher):
    ranked = matcher.rank(
        "怎么修改密码", ["今天天气好吗", "密码如何修改", "怎么修改地址"], top_k=2, return_documents=True
    )
    assert len(ranked) == 2 and (ranked[0]["corpus_id"], ranked[0]["text"]) == (1, "密码如何修改")
    assert ranked[0]["score"] > ranked[1]["score"]
    first, second, attention = matcher.align("头疼", "孩子头疼")
    assert (first, second) == (["头", "疼", "[SEP]"], ["孩", "子", "头", "疼", "[SEP]"])
    np.testing.assert_allclose(attention.sum(1), 1, atol=1e-5)
    assert attention[0].argmax() == 2


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (("感冒", "发烧"), "Expected pairs"),
        ([("一", "二", "三")], "Expected pairs"),
        ([("一", None)], "as a string"),
        ([("一", "二"), ("一", " \u200b")], "Pair 2 has an empty"),
        ([("一", "\ud800")], "surrogate"),
        ([("一", "二" * 200_000)], "limit"),
    ],
)
def test_bad_pairs_are_refused(matcher, pairs, message):
    with pytest.raises(ValueError, match=message):
        matcher.predict(pairs)


def test_the_user_hears_of_cut_questions():
    assert "Cut 1 overlong" in ok("score", "长" * 500, "短").err


def test_it_is_shared_with_threads_and_workers(matcher):
    expected = matcher.predict(TEXTS)
    with ThreadPoolExecutor(4) as pool:
        assert all(
            (scores == expected).all() for scores in pool.map(pickle.loads(pickle.dumps(matcher)).predict, [TEXTS] * 8)
        )
    data = Dataset.from_dict({"pair": TEXTS})
    mapped = data.map(lambda rows: {"score": matcher.predict(rows["pair"])}, batched=True, num_proc=2)
    np.testing.assert_allclose(mapped["score"], expected, atol=1e-6)


def test_the_command_needs_no_torch(tmp_path):
    result = python(
        "-m", "qstransformer", "score", "怎么改密码", "密码怎么改", "--json", env=without(TRAINING_STACK, tmp_path)
    )
    assert json.loads(result.stdout) == {"score": pytest.approx(1, abs=0.2), "similar": True}


def test_export_mends_a_stale_graph_and_can_make_it_int8(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    model = QSTForSequenceClassification.from_pretrained(folder)
    model.classifier.bias.data[1] += 1
    model.save_pretrained(folder)
    ok("export", folder, "--calibration_file", PAIRS_FILE)
    result = ok("score", *TEXTS[0], "--model", folder)
    assert "Exporting" not in result.err
    matcher = Matcher.from_pretrained(folder)
    assert matcher.threshold == 0.5
    assert 0 < np.abs(matcher.predict(TEXTS) - torch_scores(folder, TEXTS)).mean() < 0.01


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", "{", "not valid JSON"),
        ("config.json", '{"model_type": "bert"}', "not a QSTransformer"),
        ("config.json", '{"model_type": "qst", "format_version": 99}', "Upgrade"),
        ("model.safetensors", "cut off", "damaged"),
        ("tokenizer.json", "{", "damaged"),
        ("tokenizer_config.json", "{}", "damaged"),
    ],
)
def test_a_damaged_folder_is_named(trained, tmp_path, file, content, message):
    folder = shutil.copytree(trained, tmp_path / "model")
    (folder / file).write_text(content)
    assert message in qst("score", "一", "二", "--model", folder).error
