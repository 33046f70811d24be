"""Saved results as the paper's tables and figures: `python -m reproduction.report [RESULTS]`."""

import statistics
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from qstransformer.data.atomic import staged, write_text
from qstransformer.export.folder import read_json
from reproduction.grid import Grid, Protocol, Variant

RESULTS = Path(__file__).with_name("results")
METRICS = ("precision", "recall", "f1", "accuracy")
PUBLISHED = {  # the paper's Tables 3 and 5, in the order of METRICS
    "Siamese-CNN": (72.9, 73.6, 73.2, 75.6),
    "Siamese-LSTM": (86.0, 81.0, 83.4, 83.9),
    "Siamese-BiLSTM": (86.8, 81.9, 84.3, 84.7),
    "Siamese-BiLSTM-Att": (88.8, 83.5, 86.1, 86.0),
    "QSTransformer": (90.8, 85.2, 87.9, 90.2),
    "QSTransformer-1": ("", "", 87.1, 87.4),
}
PUBLISHED_SAMPLES = {"tp": 4, "fn": 1, "fp": 0, "tn": 4}
SPLITS: dict[Protocol, str] = {"official": "official split", "random": "random split"}


class Results:
    def __init__(self, grid: Grid, folder: Path) -> None:
        self.grid, self.folder = grid, folder

    def of(self, protocol: Protocol, variant: Variant) -> list[dict[str, Any]]:
        paths = [run.path(self.folder) for run in self.grid.runs(protocol, [variant])]
        return [read_json(path) for path in paths if path.exists()]

    def percents(self, protocol: Protocol, variant: Variant, threshold: str, metric: str) -> list[float]:
        return [100 * outcome["test"][threshold][metric] for outcome in self.of(protocol, variant)]

    def mean_accuracy(self, protocol: Protocol, variant: Variant) -> float:
        return statistics.mean(self.percents(protocol, variant, "0.5", "accuracy") or [float("nan")])

    def cell(self, protocol: Protocol, variant: Variant, threshold: str = "0.5", metric: str = "accuracy") -> str:
        values = self.percents(protocol, variant, threshold, metric)
        spread = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
        return f"{statistics.mean(values):.1f}{spread}" if values else "not run"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])
    return f"## {title}\n\n" + "\n".join(lines)


def paper_tables(results: Results) -> list[str]:
    models = results.grid.models
    pair = [model for model in models if model.name in ("QSTransformer", "QSTransformer-1")]

    def beside_paper(protocol: Protocol, model: Variant, metrics: Sequence[str]) -> list[str]:
        published = dict(zip(METRICS, PUBLISHED.get(model.name, [""] * 4), strict=True))
        threshold = "0.7" if model.name in PUBLISHED else "tuned"
        cells = ((results.cell(protocol, model, threshold, name), published[name]) for name in metrics)
        return [f"{ours} ({theirs})" if theirs else ours for ours, theirs in cells]

    samples = [("the paper", PUBLISHED_SAMPLES)] + [
        (f"ours, seed {n}", outcome["samples"])
        for model in pair[:1]
        for n, outcome in zip(results.grid.seeds["official"], results.of("official", model), strict=False)
        if outcome["samples"]
    ]
    return [
        *(
            table(f"Table 3, {split}", ["model", *METRICS], ([m.name, *beside_paper(p, m, METRICS)] for m in models))
            for p, split in SPLITS.items()
        ),
        table(
            "Table 4: QSTransformer on the nine sample pairs",
            ["", *map(str.upper, PUBLISHED_SAMPLES)],
            ([name, *(counts[cell] for cell in PUBLISHED_SAMPLES)] for name, counts in samples),
        ),
        table(
            "Table 5: with and without interactive attention",
            ["model", *(f"{metric}, {split}" for split in SPLITS.values() for metric in METRICS[2:])],
            ([m.name, *(cell for p in SPLITS for cell in beside_paper(p, m, METRICS[2:]))] for m in pair),
        ),
    ]


def own_tables(results: Results) -> list[str]:
    grid, thresholds = results.grid, ("0.5", "0.7", "tuned")
    steps = [(results.percents("official", step, "0.5", "accuracy") or [np.nan])[0] for step in grid.ladder]
    return [
        *(
            table(
                f"Accuracy by threshold, {split}",
                ["model", *(f"at {name}" for name in thresholds), "tuned threshold × 100"],
                (
                    [m.name, *(results.cell(p, m, t) for t in thresholds), results.cell(p, m, "tuned", "threshold")]
                    for m in grid.models
                ),
            )
            for p, split in SPLITS.items()
        ),
        table(
            "The baselines' learning rates: accuracy on held-out training groups, at 0.5",
            ["model", *(f"{rate:g}" for rate in grid.learning_rates)],
            (
                [model.name, *(results.cell("tuning", trial) for trial in trials)]
                for model in grid.models
                if (trials := grid.rate_trials(model))
            ),
        ),
        table(
            "The `paper` preset's choices, one changed at a time: accuracy on held-out training groups",
            ["variant", "at 0.5", "at 0.7"],
            ([v.name, results.cell("tuning", v), results.cell("tuning", v, "0.7")] for v in grid.choices),
        ),
        table(
            "From `paper` to the default preset, each change on top of the last: official split, first seed, at 0.5",
            ["change", "accuracy", "gain"],
            (
                [step.name, f"{steps[n]:.1f}", f"{steps[n] - steps[n - 1]:+.1f}" if n else ""]
                for n, step in enumerate(grid.ladder)
            ),
        ),
    ]


def draw(results: Results, curve: str, title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for model in results.grid.models:
        curves = [outcome[curve] for outcome in results.of("official", model) if outcome[curve]]
        if curves:
            axes.plot(np.arange(len(curves[0])) + 1, np.mean(curves, axis=0), marker=".", label=model.name)
    axes.set(xlabel="epoch", ylabel=curve.replace("_", " "), title=f"{title} (official split, mean of seeds)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    with staged(path) as draft:
        figure.savefig(draft, dpi=110)


def write_report(grid: Grid, folder: Path) -> None:
    results = Results(grid, folder)
    draw(results, "loss", "Figure 3: training loss", folder / "figure3.png")
    draw(results, "validation_accuracy", "Figure 4: accuracy", folder / "figure4.png")
    introduction = (
        "# Results\n\nWritten by `python -m reproduction.report`. Figures are in %, as mean ± sd over seeds, with the "
        "paper's in brackets.\nTables 3 to 5 use the paper's threshold of 0.7 for its models, and the tuned one for "
        "the others."
    )
    figures = "## Figures\n\n![Figure 3](figure3.png)\n\n![Figure 4](figure4.png)\n"
    write_text(folder / "README.md", "\n\n".join([introduction, *paper_tables(results), *own_tables(results), figures]))


if __name__ == "__main__":
    write_report(Grid(), Path(sys.argv[1]) if sys.argv[1:] else RESULTS)
