"""`qst evaluate`."""

import json
import logging
from argparse import Namespace
from pathlib import Path
from typing import Any

from qstransformer.app.commands import load_matcher
from qstransformer.app.commands.search import load_index
from qstransformer.data.faq import is_faq, parse_faq
from qstransformer.data.pairs import parse_pairs
from qstransformer.data.table import Table
from qstransformer.data.writing import refuse_overwrite
from qstransformer.errors import InputError
from qstransformer.evaluation import summary
from qstransformer.evaluation.faq import ask_held_out, faq_metrics
from qstransformer.evaluation.metrics import evaluate_pairs
from qstransformer.evaluation.thresholds import threshold_for_precision
from qstransformer.export.folder import BUNDLED, save_threshold
from qstransformer.runtime.index import DEFAULT_THRESHOLD

logger = logging.getLogger(__name__)


def run(flags: Namespace) -> None:
    if flags.precision is not None and flags.threshold is not None:
        raise InputError("--precision finds a threshold. Drop it or --threshold.")
    if flags.save and flags.precision is None and flags.threshold is None:
        raise InputError("--save needs --precision, or --threshold.")
    if flags.report:
        refuse_overwrite(flags.file, flags.report)
    table = Table(flags.file, flags.options)
    (_evaluate_faq if is_faq(table) else _evaluate_pairs)(table, flags)


def _evaluate_pairs(table: Table, flags: Namespace) -> None:
    if flags.index:
        raise InputError(f"--index is for an FAQ, and {table.name} holds pairs. Use --model.")
    if flags.save and (flags.model in (None, BUNDLED) or not Path(flags.model).is_dir()):
        raise InputError("--save needs --model to name a folder of your own. `qst export --output DIR` makes a copy.")
    pairs, matcher = parse_pairs(table), load_matcher(flags)
    labels, scores = [pair.label for pair in pairs], matcher.predict(pair[:2] for pair in pairs).tolist()
    threshold = _threshold(flags, labels, scores, matcher.threshold)
    results = evaluate_pairs(pairs, scores, threshold)
    if flags.save:
        save_threshold(Path(flags.model), threshold)
        logger.info("Saved the threshold %.4g with %s.", threshold, flags.model)
    wrong = [(pair, score) for pair, score in zip(pairs, scores, strict=True) if (score >= threshold) != pair.label]
    wrong.sort(key=lambda mistake: -abs(mistake[0].label - mistake[1]))
    mistakes = [["first", "second", "label", "score"], *([*p[:2], str(p.label), f"{score:.3f}"] for p, score in wrong)]
    _show(flags, results, summary.pair_tables(results), labels, scores, mistakes)


def _evaluate_faq(table: Table, flags: Namespace) -> None:
    if flags.save and not flags.index:
        raise InputError("An FAQ's threshold belongs to its index. Name that with --index.")
    index = load_index(flags) if flags.index else None
    trials = ask_held_out(parse_faq(table), load_matcher(flags) if index is None else index.matcher)
    right, scores = [float(trial.right) for trial in trials], [trial.score for trial in trials]
    threshold = _threshold(flags, right, scores, DEFAULT_THRESHOLD if index is None else index.threshold)
    results = faq_metrics(trials, threshold)
    if index is not None and flags.save:
        index.threshold = threshold
        index.save(flags.index)
        logger.info("Saved the threshold %.4g with %s.", threshold, flags.index)
    wrong = sorted((t for t in trials if t.found and not t.right and t.score >= threshold), key=lambda t: -t.score)
    rows = ([t.question, t.expected or "no answer", str(t.found), f"{t.score:.3f}"] for t in wrong)
    _show(flags, results, summary.faq_tables(results), right, scores, [["asked", "expected", "got", "score"], *rows])


def _threshold(flags: Namespace, truth: list[float], scores: list[float], saved: float) -> float:
    if flags.precision is not None:
        return threshold_for_precision(truth, scores, flags.precision)
    return saved if flags.threshold is None else flags.threshold


def _show(
    flags: Namespace,
    results: dict[str, Any],
    tables: list[summary.Table],
    truth: list[float],
    scores: list[float],
    mistakes: summary.Table,
) -> None:
    if flags.report:
        from qstransformer.evaluation.report import write_report

        write_report(flags.report, Path(flags.file).name, tables, truth, scores, results["threshold"], mistakes)
    print(json.dumps(results, ensure_ascii=False) if flags.json else "\n\n".join(map(summary.as_text, tables)))
