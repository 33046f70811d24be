"""Timing, tables and inputs that the benchmarks share."""

import argparse
import statistics
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from qstransformer.data.pairs import questions_of, read_pairs

WORK = Path("runs/benchmarks")
QST = [sys.executable, "-m", "qstransformer"]


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    flags.add_argument("--model", default="bundled")
    WORK.mkdir(parents=True, exist_ok=True)
    return flags


def timed[Result](work: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def median_seconds(work: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    return statistics.median(timed(work, given)[0] for given in inputs)


def process_cost(*command: object) -> tuple[float, float]:
    """A command's seconds and peak megabytes. GNU time measures it, since a child of ours would inherit our peak."""
    timer = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    seconds, done = timed(lambda: subprocess.run(timer, capture_output=True, text=True, check=True))
    return seconds, int(done.stderr.split()[-1]) / 1024


def many_questions(data: Path) -> list[str]:
    """Over 100,000 distinct real questions, in a fixed mixed order."""
    files = ["afqmc/train.txt", "chip2019/train.csv", "lcqmc/dev.txt", "tianchi/train.csv"]
    return sorted(
        questions_of(pair for file in files for pair in read_pairs(data / file)),
        key=lambda text: zlib.crc32(text.encode()),
    )


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
