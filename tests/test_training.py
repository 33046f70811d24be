import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import (
    FAQ_FILE,
    PAIRS,
    PAIRS_FILE,
    ROOT,
    TEXTS,
    free_port,
    launcher,
    ok,
    python,
    qst,
    torch_scores,
    write_csv,
)
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st

from qstransformer import Entry, Matcher, QSTTokenizer
from qstransformer.data.splits import split_by_group
from qstransformer.training.examples import faq_pairs
from qstransformer.training.vectors import read_word2vec

HEADER = ["query1", "query2", "label"]


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def test_the_folder_is_whole_and_the_model_has_learned(trained):
    record, matcher = json.loads((trained / "training_record.json").read_text()), Matcher.from_pretrained(trained)
    assert matcher.threshold == record["results"]["validation"]["threshold"]
    assert np.mean((matcher.predict(TEXTS) >= matcher.threshold) == [pair.label for pair in PAIRS]) > 0.8
    assert json.loads((trained / "trainer_state.json").read_text())["global_step"] > 0
    assert (trained / "model.safetensors").stat().st_mode == (trained / "config.json").stat().st_mode
    card = ModelCard.load(trained / "README.md")
    assert card.data.eval_results[0].metric_value == pytest.approx(
        record["results"]["validation"]["accuracy"], abs=1e-4
    )
    assert "no medical advice" in card.text and "pairs.csv" in card.text and str(ROOT) not in card.text


def test_the_paper_preset_keeps_its_stated_settings(trained_paper):
    config = json.loads((trained_paper / "config.json").read_text())
    assert [config[name] for name in ("embedding_size", "hidden_size", "num_attention_heads")] == [300, 600, 6]
    assert Matcher.from_pretrained(trained_paper).threshold == 0.7
    assert QSTTokenizer.from_pretrained(trained_paper).max_question_length == 32


def test_a_killed_run_resumes_to_the_same_weights_and_a_test_file_chooses_nothing(trained, tmp_path):
    flags = ["--train_file", PAIRS_FILE, "--output_dir", tmp_path, "--test_file", PAIRS_FILE]
    with subprocess.Popen([sys.executable, ROOT / "train.py", *flags], stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not list(tmp_path.glob("checkpoint-*/run.sha256")):
            time.sleep(0.02)
        run.kill()
    assert not (tmp_path / "model.safetensors").exists()
    result = ok("train", *flags)
    assert "Resuming from" in result.err and "overlaps the training data" in result.err
    assert json.loads(result.out)["test"]["pairs"] == len(PAIRS)
    assert weights(tmp_path) == weights(trained)


def test_fine_tuning_on_an_faq_adds_tokens_and_reports_before_and_after(trained, tmp_path):
    faq = shutil.copy(FAQ_FILE, tmp_path / "faq.csv")
    with faq.open("a", encoding="utf-8") as stream:
        stream.writelines(f"x{n},鳄鱼{n}号怎么喂{'啊' * 300},鳄鱼{n}号吃什么,肉{n}\n" for n in range(3))
    result = ok(
        "train",
        "--train_file",
        faq,
        "--model_name_or_path",
        trained,
        "--output_dir",
        tmp_path / "out",
        "--max_steps",
        2,
    )
    assert {"validation_before", "validation"} <= set(json.loads(result.out))
    assert "overlong questions" in result.err
    old, new = (
        QSTTokenizer.from_pretrained(trained).get_vocab(),
        QSTTokenizer.from_pretrained(tmp_path / "out").get_vocab(),
    )
    assert "鳄" in new and "鳄" not in old and old.items() <= new.items()


def test_own_vectors_and_no_interactive_attention(vectors, tmp_path):
    vectors.save_word2vec_format(tmp_path / "vectors.bin", binary=True)
    flags = ["--word2vec_file", tmp_path / "vectors.bin", "--preset", "paper", "--no_interactive_attention"]
    ok(
        "train",
        "--train_file",
        PAIRS_FILE,
        "--output_dir",
        tmp_path,
        "--max_steps",
        2,
        "--dataloader_drop_last",
        *flags,
    )
    matcher = Matcher.from_pretrained(tmp_path)
    np.testing.assert_allclose(matcher.predict(TEXTS), torch_scores(tmp_path, TEXTS), atol=1e-5)
    with pytest.raises(ValueError, match="without interactive attention"):
        matcher.align("一", "二")


@pytest.mark.parametrize("binary", [True, False])
def test_a_vector_file_may_hold_a_full_width_space(binary, tmp_path):
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(3)
    vectors.add_vectors(["\u3000", "感冒", "药"], np.arange(9.0).reshape(3, 3))
    vectors.save_word2vec_format(tmp_path / "vectors", binary=binary)
    assert read_word2vec(str(tmp_path / "vectors"), None)["药"].tolist() == [6, 7, 8]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "is empty"),
        ([HEADER], "is empty"),
        ([HEADER[:2], ["一", "二"]], "label column is missing"),
        ([HEADER, ["一", "二", 1], ["三", "四", 1]], "one class only"),
        ([HEADER, ["一", "二", 1], [" ", "四", 0]], "line 3: the question"),
        ([HEADER, ["一", "二", 1], ["\u200b", "四", 0]], "line 3: the question"),
        *(([HEADER, ["一", "二", 1], ["三", "四", label]], "line 3: the label") for label in (-1, "", 2)),
    ],
)
def test_bad_data_stops_before_training(rows, message, tmp_path):
    result = qst("train", "--train_file", write_csv(tmp_path / "bad.csv", rows), "--output_dir", tmp_path / "out")
    assert message in result.error and "bad.csv" in result.error
    assert not (tmp_path / "out").exists()


@given(st.integers())
def test_validation_holds_out_whole_groups(seed):
    train, validation = split_by_group(PAIRS, 0.2, seed)
    assert sorted(train + validation) == sorted(PAIRS)
    assert {pair.first for pair in train}.isdisjoint(pair.first for pair in validation)
    assert {pair.label for pair in validation} == {0, 1}


def test_faq_pairs_never_join_entries_that_share_an_answer():
    entries = [Entry("怎么退货", "见售后", ["如何退货"]), Entry("怎么退款", "见售后"), Entry("怎么付款", "用卡")]
    labels = {frozenset(pair[:2]): pair.label for pair in faq_pairs(entries)}
    assert labels[frozenset(["怎么退货", "如何退货"])] == 1 and labels[frozenset(["怎么退款", "怎么付款"])] == 0
    assert not any({"怎么退款", other} in map(set, labels) for other in ("怎么退货", "如何退货"))


def test_two_processes_and_two_machines_train_the_same_model(tmp_path):
    flags = [ROOT / "train.py", "--train_file", PAIRS_FILE, "--max_steps", 4, "--output_dir"]
    result = python(*launcher(), *flags, tmp_path / "processes")
    assert result.stderr.count("Training Word2vec") == 1 and json.loads(result.stdout)["validation"]

    port = free_port()
    commands = [
        [*launcher("--num_machines", 2, "--machine_rank", n, port=port), *flags, tmp_path / str(n)] for n in (0, 1)
    ]
    machines = [subprocess.Popen([sys.executable, *map(str, command)], env=os.environ) for command in commands]
    assert [machine.wait(400) for machine in machines] == [0, 0]
    assert weights(tmp_path / "0") == weights(tmp_path / "processes")
    assert not (tmp_path / "1" / "model.safetensors").exists()


def test_labels_that_cannot_be_learned_give_no_threshold_that_matches_nothing(tmp_path):
    rows = [[*pair, int(n % 5 == 0)] for n, pair in enumerate(TEXTS)]
    source = write_csv(tmp_path / "noise.csv", [["query1", "query2", "label"], *rows])
    results = json.loads(ok("train", "--train_file", source, "--output_dir", tmp_path / "out", "--max_steps", 5).out)
    counts = results["validation"]["confusion_matrix"]
    assert 2 * (counts["tp"] + counts["fp"]) >= counts["tp"] + counts["fn"] > 0
