"""The one set of metrics for scored pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from qstransformer.data.pairs import Pair

CALIBRATION_BINS = 10


def pair_metrics(labels: ArrayLike, scores: ArrayLike, threshold: float) -> dict[str, Any]:
    """Fractions between 0 and 1. The interval is Wilson's at 95%, and AUC is None with one class only."""
    truth, called = np.asarray(labels) == 1, np.asarray(scores, float) >= threshold
    tn, fp, fn, tp = np.bincount(2 * truth + called, minlength=4).tolist()
    interval = binomtest(tp + tn, len(truth)).proportion_ci(method="wilson")
    return {
        "pairs": len(truth),
        "threshold": threshold,
        "accuracy": (tp + tn) / len(truth),
        "accuracy_interval": [float(interval.low), float(interval.high)],
        "precision": tp / max(tp + fp, 1),
        "recall": tp / max(tp + fn, 1),
        "f1": 2 * tp / max(2 * tp + fp + fn, 1),
        "auc": float(roc_auc_score(truth, scores)) if 0 < tp + fn < len(truth) else None,
        "calibration_error": sum(n * abs(said - seen) for said, seen, n in calibration_bins(truth, scores))
        / len(truth),
        "majority_baseline": max(tp + fn, tn + fp) / len(truth),
        "confusion_matrix": {"tp": tp, "fp": fp, "fn": fn, "tn": tn},
    }


def calibration_bins(labels: ArrayLike, scores: ArrayLike) -> list[tuple[float, float, int]]:
    """The mean score, the share of similar pairs and the count in each filled bin of equal width."""
    truth, said = np.asarray(labels, float), np.asarray(scores, float)
    bins = np.minimum((said * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    members = (bins == n for n in np.unique(bins))
    return [(float(said[inside].mean()), float(truth[inside].mean()), int(inside.sum())) for inside in members]


def evaluate_pairs(pairs: Sequence[Pair], scores: ArrayLike, threshold: float) -> dict[str, Any]:
    """The metrics of all pairs and, if they have categories, of each."""
    labels, scores = np.array([pair.label for pair in pairs]), np.asarray(scores)
    members: dict[str, list[int]] = {}
    for number, pair in enumerate(pairs):
        members.setdefault(pair.category, []).append(number)
    results = pair_metrics(labels, scores, threshold)
    if any(members):
        results["categories"] = {name: pair_metrics(labels[at], scores[at], threshold) for name, at in members.items()}
    return results
