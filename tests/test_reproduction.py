import json
from dataclasses import replace

import pytest
from helpers import PAIRS, PAIRS_FILE, ROOT, python

from qstransformer.data.pairs import Pair
from reproduction.experiment import Data, perform, split
from reproduction.grid import Grid, Run

GRID = Grid()
SMALL_GRID = """
baseline_learning_rates = [1e-9, 3e-3]
seeds = { tuning = [1], official = [1, 2], random = [1] }
[models]
Siamese-CNN = { baseline = "cnn", arguments = { num_train_epochs = 2 } }
TF-IDF = { baseline = "tf-idf" }
"""


@pytest.mark.parametrize("model", GRID.models, ids=lambda model: model.name)
def test_each_model_learns(model, tmp_path):
    """A question is similar to itself and not to three fixed others, which takes few steps to learn."""
    firsts = list(dict.fromkeys(pair.first for pair in PAIRS))
    pairs = [Pair(q, q if label else firsts[n % 3], label) for n, q in enumerate(firsts[3:]) for label in (0, 1)]
    brief = {"num_train_epochs": 6, "per_device_train_batch_size": 16, "save_strategy": "no"}
    run = Run("official", model.changed(model.name, {"arguments": brief}), 1)
    outcome = json.loads(perform(run, Data(pairs, pairs, pairs[:4]), tmp_path, tmp_path).read_text())
    assert outcome["test"]["tuned"]["accuracy"] > 0.8


def test_only_the_random_protocol_trains_on_test_rows():
    data, run = Data(PAIRS[:200], PAIRS[200:], []), Run("tuning", GRID.models[0], 1)
    seen = {p: set((e := split(replace(run, protocol=p), data)).train + e.validation) for p in GRID.seeds}
    assert [protocol for protocol, pairs in seen.items() if pairs & set(data.test)] == ["random"]
    assert set(split(run, data).test).isdisjoint(data.test)


def test_the_grid_continues_where_it_stopped_and_writes_its_report(tmp_path):
    (tmp_path / "grid.toml").write_text(SMALL_GRID)
    flags = ["--train_file", PAIRS_FILE, "--test_file", PAIRS_FILE, "--grid", tmp_path / "grid.toml"]
    command = ["-m", "reproduction.run", *flags, "--results", tmp_path, "--work_dir", tmp_path]
    python(*command, cwd=ROOT)
    (tmp_path / "official" / "tf-idf.2.json").unlink()
    assert python(*command, cwd=ROOT).stderr.count(".json") == 1
    assert "(75.6)" in (tmp_path / "README.md").read_text("utf-8") and (tmp_path / "figure4.png").exists()
