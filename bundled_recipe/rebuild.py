"""Rebuild the bundled model: `python -m bundled_recipe.rebuild DATA_FOLDER [more flags of train.py]`.

docs/data.md says what the data folder holds. Every stage is kept under `runs/bundled`, so a killed run continues.
"""

import shutil
import sys
from pathlib import Path

from qstransformer.app import cli
from qstransformer.data.atomic import staged
from qstransformer.data.pairs import Pair, questions_of, read_pairs
from qstransformer.data.writing import write_table
from qstransformer.export.folder import BUNDLED_FOLDER

WORK = Path("runs/bundled")
TEACHERS = ["google-bert/bert-base-chinese"]
LCQMC_HELD_OUT = 2000
LCQMC_CREDIT = (
    f"LCQMC (Liu et al., COLING 2018, Harbin Institute of Technology), dev set without its last {LCQMC_HELD_OUT:,} "
    "pairs: released for research; no licence for commercial use is known"
)
SETTINGS = """--teacher_epochs 1 --related_epochs 0 --transfer_size 96000 --validation_share 0.06 --bf16
--max_question_length 64 --save_strategy steps --save_steps 1000"""


def split_lcqmc(data: Path) -> tuple[list[Pair], list[Pair]]:
    """The pairs to train on, and those kept out of all training. No question is in both."""
    pairs = read_pairs(data / "lcqmc/dev.txt")
    held_out = pairs[-LCQMC_HELD_OUT:]
    unseen = set(questions_of(held_out))
    return [pair for pair in pairs if unseen.isdisjoint(pair[:2])], held_out


def training_flags(data: Path) -> list[str]:
    lcqmc = str(WORK / "lcqmc.jsonl")
    write_table(lcqmc, ["query1", "query2", "label"], {}, (list(pair[:3]) for pair in split_lcqmc(data)[0]))
    return [
        *("--train_file", str(data / "tianchi/train.csv"), lcqmc),
        *("--related_file", str(data / "chip2019/train.csv"), str(data / "afqmc/train.txt")),
        *("--test_file", str(data / "tianchi/dev.csv")),
        *("--teacher", *TEACHERS),
        *("--data_credit", LCQMC_CREDIT),
        *("--output_dir", str(WORK / "qstransformer-zh")),
        *SETTINGS.split(),
    ]


def install(folder: Path) -> None:
    """Copy the model into the package. Its code is added when the package is built."""
    left_out = shutil.ignore_patterns("*.py", "checkpoint-*", "distillation", "trainer_state.json")
    with staged(BUNDLED_FOLDER) as draft:
        shutil.copytree(folder, draft, ignore=left_out)


if __name__ == "__main__":
    cli.main(["train", *training_flags(Path(sys.argv[1])), *sys.argv[2:]])
    install(WORK / "qstransformer-zh")
