import json

import numpy as np
import pytest
import torch
from helpers import PAIRS, PAIRS_FILE, ROOT, TEXTS, launcher, ok, python, torch_scores
from transformers import BertConfig, BertForSequenceClassification, BertModel, BertTokenizer

from qstransformer import Matcher
from qstransformer.data.pairs import questions_of
from qstransformer.training.contrast import contrast_pairs
from qstransformer.training.examples import Examples


def save_bert(folder, kind, **config):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set("".join(questions_of(PAIRS)).lower()) - {" "})]
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    kind(BertConfig(vocab_size=len(tokens), **sizes, **config)).save_pretrained(folder)
    return folder


def test_distilling_on_two_processes_and_reusing_each_stage(tmp_path):
    teachers = (
        save_bert(tmp_path / "plain", BertModel),
        save_bert(tmp_path / "tuned", BertForSequenceClassification, num_labels=1),
    )
    out = tmp_path / "out"
    flags = [
        "--train_file",
        PAIRS_FILE,
        "--teacher",
        *teachers,
        "--transfer_size",
        240,
        "--max_steps",
        8,
        "--output_dir",
        out,
    ]
    log = python(*launcher(), ROOT / "train.py", *flags).stderr
    assert log.count("Fine-tuning teacher") == 1 and log.count("scores part") == 12

    next(out.glob("distillation/transfer-*/teacher-*/3.npy")).unlink()  # as a kill would leave it
    log = ok("train", *flags).err
    assert "Fine-tuning teacher" not in log and "Building" not in log and log.count("scores part") == 1
    assert json.loads((out / "training_record.json").read_text())["models"] == ["plain", "tuned"]
    assert b"MatMulIntegerToFloat" in (out / "model.onnx").read_bytes()
    np.testing.assert_allclose(Matcher.from_pretrained(out).predict(TEXTS), torch_scores(out, TEXTS), atol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_contrast_pairs_are_seeded_balanced_and_never_contradict_themselves(seed):
    pairs = contrast_pairs(Examples(train=PAIRS), 3000, seed)
    assert pairs == contrast_pairs(Examples(train=PAIRS), 3000, seed)
    assert 0.35 < np.mean([pair.label for pair in pairs]) < 0.65
    assert all(pair.label for pair in pairs if pair.first == pair.second)
    assert not any(set("{}|") & set(pair.first + pair.second) for pair in pairs)
