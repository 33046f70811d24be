"""Run what is missing of the grid, then draw the tables and figures: `python -m reproduction.run --help`."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch

from qstransformer.data.pairs import read_pairs
from qstransformer.errors import InputError
from qstransformer.export.folder import read_json
from qstransformer.runtime.matcher import available_cores
from reproduction.experiment import Data, identity, perform
from reproduction.grid import GRID, Grid, Run, Variant
from reproduction.report import RESULTS, Results, write_report


def complete(runs: list[Run], data: Data, flags: argparse.Namespace) -> None:
    paths = {run.path(flags.results): run for run in runs}
    missing = [r for path, r in paths.items() if not path.exists() or read_json(path)["identity"] != identity(r, data)]
    threads = max(available_cores() // flags.jobs, 1)
    with ProcessPoolExecutor(flags.jobs, get_context("spawn"), torch.set_num_threads, (threads,)) as pool:
        done = pool.map(
            partial(perform, data=data, results=flags.results, work=flags.work_dir, bf16=flags.bf16), missing
        )
        for number, path in enumerate(done, 1):
            print(f"{number} of {len(missing)}: {path}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description="Reproduce the paper. A killed run continues where it stopped.")
    parser.add_argument("--train_file", required=True)
    parser.add_argument("--test_file", required=True)
    parser.add_argument("--samples_file", help="the nine pairs of the paper's Table 1, for its Table 4")
    parser.add_argument("--grid", type=Path, default=GRID)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--work_dir", type=Path, default=Path("runs"), help="for checkpoints")
    parser.add_argument("--jobs", type=int, default=1, help="how many runs to train side by side")
    parser.add_argument("--bf16", action="store_true", help="twice as fast on processors that have bfloat16")
    parser.add_argument("--models_only", action="store_true", help="leave out the open choices and the ladder")
    flags = parser.parse_args()
    grid = Grid(flags.grid)
    files = (flags.train_file, flags.test_file, flags.samples_file)
    data = Data(*(read_pairs(file) if file else [] for file in files))
    choices, ladder = ([], []) if flags.models_only else (grid.choices, grid.ladder)

    def at_best_rate(model: Variant) -> Variant:
        accuracy = partial(Results(grid, flags.results).mean_accuracy, "tuning")
        return replace(max(grid.rate_trials(model), key=accuracy, default=model), name=model.name)

    trials = [trial for model in grid.models for trial in grid.rate_trials(model)]
    complete(grid.runs("tuning", trials + choices), data, flags)
    models = list(map(at_best_rate, grid.models))
    steps = grid.runs("official", ladder)[: len(ladder)]  # the first seed alone
    complete(grid.runs("official", models) + steps, data, flags)
    complete(grid.runs("random", models), data, flags)  # last, since it trains on test rows
    write_report(grid, flags.results)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
