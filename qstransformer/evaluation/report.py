"""One self-contained HTML page: the figures, the curves and the worst mistakes."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from qstransformer.data.atomic import write_text
from qstransformer.evaluation.metrics import calibration_bins
from qstransformer.evaluation.summary import Table

WORST = 50


def _curves(truth: Sequence[float], scores: Sequence[float], threshold: float) -> str:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2, subplot_kw={"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)})
    if any(truth):
        precision, recall, thresholds = precision_recall_curve(truth, scores)
        at = thresholds.searchsorted(threshold)
        left.plot(recall, precision)
        left.plot(recall[at], precision[at], "o", label=f"threshold {threshold:.3g}")
        left.legend(loc="lower left")
    left.set(title="Precision and recall", xlabel="recall", ylabel="precision")
    said, seen, _ = zip(*calibration_bins(truth, scores), strict=True)
    right.plot([0, 1], [0, 1], ":", color="grey")
    right.plot(said, seen, "o-")
    right.set(title="Calibration", xlabel="mean score", ylabel="share that truly match")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return base64.b64encode(picture.getvalue()).decode()


def write_report(
    path: str,
    title: str,
    tables: list[Table],
    truth: list[float],
    scores: list[float],
    threshold: float,
    mistakes: Table,
) -> None:
    """`mistakes` has a header, and then the worst first."""
    page = Environment(autoescape=True).from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    curves = _curves(truth, scores, threshold)
    write_text(
        path,
        page.render(title=title, tables=tables, curves=curves, mistakes=mistakes[: WORST + 1], count=len(mistakes) - 1),
    )
