"""Accuracy and speed beside the peers, from text to score: `python -m benchmarks.pairs DATA`."""

import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sentence_transformers import CrossEncoder
from transformers import pipeline

from benchmarks.measuring import QST, WORK, median_seconds, parser, process_cost, show, timed
from benchmarks.peers import MiniLmVectors, OnnxBert, Pairs, TfIdfVectors
from qstransformer import Matcher, QSTModel  # noqa: F401 (registers the model)
from qstransformer.data.pairs import questions_of, read_pairs
from qstransformer.evaluation.metrics import evaluate_pairs
from qstransformer.evaluation.thresholds import best_threshold
from qstransformer.training.teacher import is_tuned

BERT_INT8 = "BERT-base, ONNX Runtime int8"
PUBLISHED_BERT_ACCURACY = 0.9275
TIMED_PAIRS = 512


class System(NamedTuple):
    name: str
    predict: Callable[[Pairs], Any]
    threshold: float | None  # None is tuned on training pairs
    trained: bool = True


class Measured(NamedTuple):
    name: str
    accuracy: float | None
    rate: float
    latency: float


def through_pipeline(folder: str) -> Callable[[Pairs], list[float]]:
    classify = pipeline("text-classification", folder, device="cpu", batch_size=32)

    def predict(pairs: Pairs) -> list[float]:
        labelled = classify([{"text": first, "text_pair": second} for first, second in pairs])
        return [item["score"] if item["label"] == "similar" else 1 - item["score"] for item in labelled]

    return predict


def systems(flags: Any, questions: list[str]) -> Iterator[System]:
    tuned = is_tuned(flags.bert)
    yield System(BERT_INT8, OnnxBert(flags.bert, WORK).predict, 0.5, tuned)
    matcher = Matcher.from_pretrained(flags.model)
    yield System("qstransformer, bundled", matcher.predict, matcher.threshold)
    for name, folder in flags.also:
        matcher = Matcher.from_pretrained(folder)
        yield System(f"{name}, Matcher", matcher.predict, matcher.threshold)
        yield System(f"{name}, pipeline", through_pipeline(folder), matcher.threshold)
    cross = CrossEncoder(flags.bert, num_labels=2, device="cpu")
    yield System("BERT-base, CrossEncoder", lambda pairs: cross.predict(pairs, apply_softmax=True)[:, 1], 0.5, tuned)
    yield System("MiniLM cosine", MiniLmVectors().predict, None)
    yield System("TF-IDF cosine", TfIdfVectors(questions).predict, None)


def draw(results: list[Measured], path: str) -> None:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    fastest = max(result.rate for result in results)  # its label goes to its left, to stay inside the chart
    for name, accuracy, rate, _ in results:
        if "pipeline" not in name and "CrossEncoder" not in name:
            point = rate, 100 * (accuracy or PUBLISHED_BERT_ACCURACY)
            label = name.removesuffix(", Matcher") + ("" if accuracy else "\n(published accuracy)")
            axes.plot(*point, "o", color="#1d5fc2" if "qstransformer" in name else "grey", markersize=8)
            offset, side = ((9, 0), "left") if rate < fastest else ((-9, 0), "right")
            axes.annotate(label, point, offset, textcoords="offset points", ha=side, va="center")
    axes.set(xscale="log", xlabel="pairs a second on a CPU, text in and scores out", ylabel="Tianchi dev accuracy (%)")
    axes.margins(0.12)
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--bert", default="google-bert/bert-base-chinese", help="untuned, it is only timed")
    arguments.add_argument("--also", nargs=2, action="append", default=[], metavar=("NAME", "FOLDER"))
    arguments.add_argument("--chart", default=str(WORK / "accuracy-speed.png"))
    flags = arguments.parse_args()
    train, dev = (read_pairs(flags.data / f"tianchi/{name}.csv") for name in ("train", "dev"))
    texts = [pair[:2] for pair in dev]
    sample = texts[:: len(texts) // TIMED_PAIRS][:TIMED_PAIRS]

    def measure(system: System) -> Measured:
        system.predict(sample[:16])
        rounds: list[float] = []
        while sum(rounds) < 3:
            rounds.append(timed(system.predict, sample)[0])
        latency = median_seconds(system.predict, ([pair] for pair in sample[:60]))
        accuracy, threshold, tuning = None, system.threshold, train[::9]
        if threshold is None:
            threshold = best_threshold([p.label for p in tuning], system.predict([p[:2] for p in tuning]))
        if system.trained:
            accuracy = evaluate_pairs(dev, system.predict(texts), threshold)["accuracy"]
        return Measured(system.name, accuracy, len(sample) / statistics.median(rounds), latency)

    results = list(map(measure, systems(flags, questions_of(train))))
    bert = results[0]
    show(
        ["system", "dev accuracy", "pairs/s", "× BERT int8", "one pair, ms", "× BERT int8"],
        (
            [name, f"{accuracy:.1%}" if accuracy else "not tuned", f"{rate:,.0f}", f"{rate / bert.rate:.1f}"]
            + [f"{1000 * latency:.2f}", f"{bert.latency / latency:.1f}"]
            for name, accuracy, rate, latency in results
        ),
    )
    draw(results, flags.chart)

    commands = {
        "qst score A B": partial(process_cost, *QST, "score", *texts[0], "--model", flags.model),
        "import onnxruntime, tokenizers": partial(process_cost, sys.executable, "-c", "import onnxruntime, tokenizers"),
    }
    costs = np.median([[run() for run in commands.values()] for _ in range(11)], axis=0)
    show(
        ["cold", "seconds", "MB"],
        ([name, f"{s:.3f}", f"{mb:.0f}"] for name, (s, mb) in zip(commands, costs, strict=True)),
    )


if __name__ == "__main__":
    main()
