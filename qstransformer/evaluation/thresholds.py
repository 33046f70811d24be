"""Choosing a threshold and a temperature on validation data."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, logit

from qstransformer.errors import InputError


def best_threshold(labels: ArrayLike, scores: ArrayLike) -> float:
    """The threshold with the best accuracy, smoothed over a unit of log-odds so that no single pair decides it.

    It passes at least half as many pairs as are similar. On hard, lopsided data, passing none would be most accurate.
    """
    signs, margins = 2 * np.asarray(labels) - 1, logit(np.asarray(scores, float).clip(1e-7, 1 - 1e-7))
    candidates = np.arange(2, 99) / 100
    accuracies = [expit(2 * signs * (margins - logit(threshold))).mean() for threshold in candidates]
    passes_enough = [2 * (margins >= logit(threshold)).sum() >= (signs > 0).sum() for threshold in candidates]
    return float(candidates[np.argmax(np.where(passes_enough, accuracies, 0))])


def threshold_for_precision(right: ArrayLike, scores: ArrayLike, precision: float) -> float:
    """The lowest threshold at which at least `precision` of what passes is right."""
    if not 0 < precision <= 1:
        raise InputError(f"The precision should be a fraction such as 0.95, not {precision}.")
    order = np.argsort(-np.asarray(scores))
    ranked = np.asarray(scores, float)[order]
    last_of_its_score = np.diff(ranked, append=-1) != 0
    reached = (np.cumsum(np.asarray(right)[order]) / np.arange(1, len(order) + 1))[last_of_its_score]
    if not (reached >= precision).any():
        raise InputError(f"No threshold reaches a precision of {precision}. The best is {reached.max(initial=0):.3f}.")
    return float(ranked[last_of_its_score][reached >= precision][-1])


def best_temperature(labels: ArrayLike, margins: ArrayLike) -> float:
    """What to divide log-odds by, so that scores read as probabilities."""
    signed = (2 * np.asarray(labels) - 1) * np.asarray(margins, float)
    return float(minimize_scalar(lambda t: -log_expit(signed / t).mean(), bounds=(0.4, 5), method="bounded").x)
