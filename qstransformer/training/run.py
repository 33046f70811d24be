"""One training run, from flags to a finished model folder."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import datasets
import torch
from gensim.models import KeyedVectors
from scipy.special import expit
from transformers import TrainingArguments, set_seed

from qstransformer.data.options import ReadOptions
from qstransformer.data.pairs import Pair, questions_of
from qstransformer.evaluation.metrics import pair_metrics
from qstransformer.evaluation.thresholds import best_temperature, best_threshold
from qstransformer.export.folder import find_model, saved_threshold, weights_hash
from qstransformer.training import publishing
from qstransformer.training.arguments import RunArguments, parse_arguments
from qstransformer.training.augmentation import with_added_pairs
from qstransformer.training.contrast import contrast_pairs
from qstransformer.training.distillation import Distillation
from qstransformer.training.examples import Examples, load_examples
from qstransformer.training.models import new_model, new_tokenizer, saved_model
from qstransformer.training.presets import Recipe
from qstransformer.training.trainer import PairCollator, PairTrainer, on_main_process, to_dataset
from qstransformer.training.vectors import read_text, read_word2vec, train_word2vec

logger = logging.getLogger(__name__)

SMALLEST_EPOCH = 3000  # pairs; a small set is repeated, with new added pairs, or training would end before it learns
REHEARSED_PAIRS = 8000  # at least; as many as the other training pairs if those are more


def main(argv: Sequence[str] | None = None) -> None:
    run, options, arguments = parse_arguments(argv)
    if arguments.process_index:
        logging.getLogger("qstransformer").setLevel(logging.ERROR)
    results = train(run, options, arguments, run.recipe())
    if not arguments.process_index:
        print(json.dumps(results, ensure_ascii=False, indent=2))


def train(run: RunArguments, options: ReadOptions, arguments: TrainingArguments, recipe: Recipe) -> dict[str, Any]:
    """Train, measure and save a model, and return what was measured."""
    seed = arguments.seed
    examples = load_examples(run, options, seed if arguments.data_seed is None else arguments.data_seed)
    base = find_model(run.model_name_or_path) if run.model_name_or_path else None
    origin = publishing.origin(run, base)
    repo = on_main_process(lambda: publishing.prepare_destination(arguments))
    questions = questions_of(examples.train + examples.related)
    distillation = Distillation(run, arguments, examples) if run.teacher else None

    if base:
        set_seed(seed)
        tokenizer, model = saved_model(base, questions, run.max_question_length)
    else:
        vectors = on_main_process(lambda: _vectors(run, options, recipe, questions, distillation, seed))
        set_seed(seed)
        tokenizer = new_tokenizer(vectors, questions, recipe)
        model = new_model(vectors, tokenizer, recipe)
    if shortened := tokenizer.fit(questions_of(examples.train + examples.validation + examples.test))[1]:
        logger.warning("Cut %d overlong questions to %d tokens.", shortened, tokenizer.max_question_length)

    data = distillation.dataset() if distillation else _labelled_data(examples, recipe, origin["contrast_pairs"], seed)
    trainer = PairTrainer(
        model,
        replace(arguments, push_to_hub=False),  # the finished folder is pushed, with its code, graph and card
        PairCollator(tokenizer),
        recipe.adversarial_step,
        train_dataset=data,
        eval_dataset=to_dataset(examples.validation),
    )

    def measure(pairs: list[Pair], threshold: float) -> dict[str, Any]:
        return pair_metrics([pair.label for pair in pairs], expit(trainer.margins(to_dataset(pairs))), threshold)

    results = {}
    if base:
        results["validation_before"] = measure(examples.validation, saved_threshold(base, weights_hash(base)))
    trainer.fit(examples.train, examples.related, recipe, len(data), distillation and distillation.key, _digest(model))
    threshold = recipe.threshold or calibrate(trainer, examples.validation)
    results["validation"] = measure(examples.validation, threshold)
    if base:
        before, after = (results[name]["accuracy"] for name in ("validation_before", "validation"))
        logger.info("Validation accuracy: %.1f%% before fine-tuning, %.1f%% after.", 100 * before, 100 * after)
    if examples.test:
        results["test"] = measure(examples.test, threshold)
    calibration = examples.train if distillation else []
    on_main_process(lambda: publishing.publish(trainer, origin | {"results": results}, calibration, repo))
    return results


def _vectors(
    run: RunArguments,
    options: ReadOptions,
    recipe: Recipe,
    questions: list[str],
    distillation: Distillation | None,
    seed: int,
) -> KeyedVectors:
    if run.word2vec_file:
        return read_word2vec(run.word2vec_file, options.encoding)
    if distillation:
        return distillation.vectors(recipe)
    more_text = read_text(run.text_file, options.encoding) if run.text_file else []
    logger.info("Training Word2vec on %d texts.", len(questions) + len(more_text))
    return train_word2vec(questions + more_text, recipe, seed)


def _labelled_data(examples: Examples, recipe: Recipe, rehearse: bool, seed: int) -> datasets.Dataset:
    pairs = with_added_pairs(examples, recipe.added_pairs, seed)
    for repeat in range(1, SMALLEST_EPOCH // len(pairs) if recipe.added_pairs else 0):
        pairs += with_added_pairs(examples, recipe.added_pairs, seed + repeat)
    if rehearse:  # a model that learned from contrast pairs would forget them
        pairs += contrast_pairs(examples, max(REHEARSED_PAIRS, len(pairs)), seed)
    return to_dataset(pairs)


def _digest(model: torch.nn.Module) -> list[float]:
    """Tells starting weights apart, and with them vocabularies, vectors and base models."""
    return [round(weight.double().sum().item(), 3) for weight in model.parameters()]


def calibrate(trainer: PairTrainer, validation: list[Pair]) -> float:
    """Fold the best temperature into the classifier, and return the best threshold."""
    labels, margins = [pair.label for pair in validation], trainer.margins(to_dataset(validation))
    temperature = best_temperature(labels, margins)
    for weight in trainer.accelerator.unwrap_model(trainer.model).classifier.parameters():
        weight.data /= temperature
    return best_threshold(labels, expit(margins / temperature))
