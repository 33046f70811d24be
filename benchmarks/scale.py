"""How time and memory grow: `python -m benchmarks.scale DATA index dedupe bulk training`."""

import json
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import QST, WORK, many_questions, median_seconds, parser, process_cost, show, timed
from qstransformer import Matcher, QuestionIndex
from qstransformer.data.pairs import read_pairs
from qstransformer.data.writing import write_table

SIZES = (10_000, 100_000)
MINILM_SAMPLE = 3000  # its cost for each question is constant, so a sample stands for the rest


def question_file(flags: Any, size: int) -> str:
    write_table(path := str(WORK / f"questions-{size}.csv"), ["question"], {}, zip(many_questions(flags.data)[:size]))
    return path


def index(flags: Any) -> None:
    from benchmarks.peers import MiniLmVectors, TfIdfVectors, minilm

    questions, matcher = many_questions(flags.data), Matcher.from_pretrained(flags.model)
    queries, rows = [pair.first for pair in read_pairs(flags.data / "tianchi/dev.csv")[::20]], []
    minilm()
    sample_seconds, dense = timed(MiniLmVectors, questions[:MINILM_SAMPLE])
    for size in SIZES:
        seconds, ours = timed(QuestionIndex.build, questions[:size], matcher)
        ours.save(WORK / "index")
        memory = process_cost(*QST, "search", WORK / "index", queries[0])
        rows.append(
            [
                "qstransformer",
                size,
                f"{seconds:.1f}",
                f"{1000 * median_seconds(ours.search, queries):.1f}",
                "{:.1f} s, {:.0f} MB".format(*memory),
            ]
        )
        dense.vectors = np.resize(dense.vectors, (size, dense.vectors.shape[1]))
        peers: dict[str, tuple[float, Any]] = {
            "MiniLM": (sample_seconds * size / MINILM_SAMPLE, dense),
            "TF-IDF": timed(TfIdfVectors, questions[:size]),
        }
        for name, (seconds, peer) in peers.items():
            latency = median_seconds(peer.cosines, ([query] for query in queries))
            rows.append([name, size, f"{seconds:.1f}", f"{1000 * latency:.1f}", ""])
    show(["index", "questions", "build, s", "one query, ms", "cold `qst search`"], rows)


def dedupe(flags: Any) -> None:
    def cost(size: int) -> tuple[float, float]:
        return process_cost(
            *QST, "dedupe", question_file(flags, size), "--model", flags.model, "--output", WORK / "groups.csv"
        )

    show(["`qst dedupe`, questions", "seconds", "MB"], ([size, *np.round(cost(size), 1)] for size in SIZES))


def bulk(flags: Any) -> None:
    pairs, rows = [pair[:2] for pair in read_pairs(flags.data / "tianchi/train.csv")], []
    rate = 100_000 / timed(Matcher.from_pretrained(flags.model).predict, list(islice(cycle(pairs), 100_000)))[0]
    for size in (100_000, 1_000_000):
        write_table(source := str(WORK / "pairs.csv"), ["query1", "query2"], {}, islice(cycle(pairs), size))
        seconds, memory = process_cost(
            *QST, "score", "--input", source, "--model", flags.model, "--output", WORK / "scored.csv"
        )
        rows.append([size, round(size / seconds), f"{size / seconds / rate:.0%} of {rate:.0f}", round(memory)])
    show(["CSV to CSV, pairs", "pairs/s", "against `Matcher.predict`", "MB"], rows)


def training(flags: Any) -> None:
    """Everything but the steps, whose cost doesn't depend on the data's size, and the number of steps in an epoch."""
    pairs, rows = read_pairs(flags.data / "tianchi/train.csv"), []
    for times in (1, 10):
        marked = (
            [f"{mark}{p.first}", f"{mark}{p.second}", p.label] for mark in "甲乙丙丁戊己庚辛壬癸"[:times] for p in pairs
        )
        write_table(source := str(WORK / "train.csv"), ["query1", "query2", "label"], {}, marked)
        with tempfile.TemporaryDirectory() as out:
            seconds, memory = process_cost(
                sys.executable, "train.py", "--train_file", source, "--output_dir", out, "--max_steps", 50
            )
            state = json.loads(Path(out, "trainer_state.json").read_text())
        rows.append([times * len(pairs), round(seconds), round(50 / state["epoch"]), round(memory)])
    show(["training pairs", "seconds with 50 steps", "steps in an epoch", "MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (index, dedupe, bulk, training)}
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="+", choices=parts)
    given = arguments.parse_args()
    for name in given.parts:
        parts[name](given)
