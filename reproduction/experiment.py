"""One run: split, train, measure."""

import json
import random
import shutil
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from transformers import PrinterCallback, TrainingArguments, set_seed

from qstransformer.data.atomic import write_json
from qstransformer.data.pairs import Pair, questions_of
from qstransformer.data.splits import split_by_group
from qstransformer.evaluation.metrics import pair_metrics
from qstransformer.evaluation.thresholds import best_threshold
from qstransformer.training.arguments import RunArguments, common_defaults
from qstransformer.training.augmentation import with_added_pairs
from qstransformer.training.examples import Examples
from qstransformer.training.models import new_model, new_tokenizer
from qstransformer.training.run import calibrate
from qstransformer.training.trainer import PairCollator, PairTrainer, fingerprint, to_dataset
from qstransformer.training.vectors import train_word2vec
from reproduction.baselines import Siamese
from reproduction.grid import Run

RANDOM_ROWS = 10_000


class Data(NamedTuple):
    train: list[Pair]
    test: list[Pair]
    samples: list[Pair]  # the paper's Table 1


def identity(run: Run, data: Data) -> str:
    """Saved results stand only for these settings and these pairs."""
    settings = json.dumps(asdict(replace(run.variant, name="")), sort_keys=True)
    return fingerprint(run.protocol, settings, run.seed, data.train if run.protocol == "tuning" else data)


def split(run: Run, data: Data) -> Examples:
    if run.protocol == "tuning":
        train, held_out = split_by_group(data.train, 0.2, run.seed)
        return Examples(train, held_out, held_out)
    train, test = data.train, data.test
    if run.protocol == "random":
        rows = random.Random(run.seed).sample(train + test, min(RANDOM_ROWS, len(train + test)))
        train, test = rows[len(rows) // 5 :], rows[: len(rows) // 5]
        return Examples(train[len(train) // 20 :], train[: len(train) // 20], test)
    return Examples(*split_by_group(train, RunArguments.validation_share, run.seed), test)


def tf_idf_scores(train: list[Pair], pairs: list[Pair]) -> NDArray[np.float64]:
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 2)).fit(questions_of(train))
    first, second = (vectorizer.transform([pair[side] for pair in pairs]) for side in (0, 1))
    return np.asarray(first.multiply(second).sum(1)).ravel().clip(0, 1)


def fit(run: Run, examples: Examples, checkpoints: Path, bf16: bool) -> PairTrainer:
    recipe, questions = run.variant.recipe, questions_of(examples.train)
    vectors = train_word2vec(questions, recipe, run.seed)
    set_seed(run.seed)
    tokenizer = new_tokenizer(vectors, questions, recipe)
    network = new_model(vectors, tokenizer, recipe)
    embeddings = network.get_input_embeddings().requires_grad_(not run.variant.frozen_vectors)
    settings = common_defaults() | recipe.arguments | {"disable_tqdm": True, "seed": run.seed, "bf16": bf16}
    trainer = PairTrainer(
        Siamese(run.variant.baseline, embeddings) if run.variant.baseline else network,
        TrainingArguments(str(checkpoints), **settings),
        PairCollator(tokenizer),
        recipe.adversarial_step,
        train_dataset=to_dataset(with_added_pairs(examples, recipe.added_pairs, run.seed)),
        eval_dataset=to_dataset(examples.validation),
    )
    trainer.remove_callback(PrinterCallback)
    trainer.fit(checkpoints.name)
    if recipe.threshold is None:
        calibrate(trainer, examples.validation)
    return trainer


def perform(run: Run, data: Data, results: Path, work: Path, bf16: bool = False) -> Path:
    """Train from the last checkpoint in `work`, and save the results."""
    started, examples, checkpoints = time.monotonic(), split(run, data), work / identity(run, data)
    parts = [examples.validation, examples.test, data.samples]
    pairs = [pair for part in parts for pair in part]
    if run.variant.baseline == "tf-idf":
        scores, log, device = tf_idf_scores(examples.train, pairs), [], "cpu"
    else:
        trainer = fit(run, examples, checkpoints, bf16)
        scores, log = expit(trainer.margins(to_dataset(pairs))), trainer.state.log_history
        device = torch.cuda.get_device_name() if trainer.args.device.type == "cuda" else trainer.args.device.type
    validation, test, samples = (
        ([pair.label for pair in part], part_scores)
        for part, part_scores in zip(parts, np.split(scores, np.cumsum([len(part) for part in parts[:2]])), strict=True)
    )
    thresholds = {"0.5": 0.5, "0.7": 0.7, "tuned": best_threshold(*validation)}

    def measure(labels: list[float], scores: NDArray[Any], threshold: float) -> dict[str, float]:
        metrics = pair_metrics(labels, scores, threshold)
        return {name: round(metrics[name], 4) for name in ("threshold", "accuracy", "precision", "recall", "f1")}

    outcome = {
        "identity": identity(run, data),
        "device": device,
        "bf16": bf16,
        "seconds": round(time.monotonic() - started),
        "test": {name: measure(*test, threshold) for name, threshold in thresholds.items()},
        "samples": pair_metrics(*samples, 0.7)["confusion_matrix"] if data.samples else None,
        "loss": [round(entry["loss"], 4) for entry in log if "loss" in entry],
        "validation_accuracy": [round(entry["eval_accuracy"], 4) for entry in log if "eval_accuracy" in entry],
    }
    write_json(run.path(results), outcome, indent=None)
    shutil.rmtree(checkpoints, ignore_errors=True)
    return run.path(results)
