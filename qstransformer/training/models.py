"""The tokenizer and the model that a run starts from."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from gensim.models import KeyedVectors

from qstransformer.auto import QSTForSequenceClassification, QSTTokenizer
from qstransformer.errors import InputError
from qstransformer.export.folder import CONFIG, TOKENIZER_CONFIG, read_json
from qstransformer.export.graph import load_saved
from qstransformer.training.presets import ATTENTION, Recipe

logger = logging.getLogger(__name__)

SHORTEST_CAP, LONGEST_CAP = 48, 256


def fitting_cap(questions: Sequence[str]) -> int:
    """Half as long again as nearly all of the questions."""
    lengths = [len(tokens) for tokens in QSTTokenizer.split(questions[:: len(questions) // 20_000 + 1])]
    return int(np.clip(1.5 * np.quantile(lengths, 0.99, method="lower"), SHORTEST_CAP, LONGEST_CAP))


def new_tokenizer(vectors: KeyedVectors, questions: Sequence[str], recipe: Recipe) -> QSTTokenizer:
    segmentation = "words" if recipe.segmentation == "words" else None  # the user's own vectors may be of words too
    return QSTTokenizer.from_word2vec(vectors, segmentation, recipe.max_question_length or fitting_cap(questions))


def new_model(vectors: KeyedVectors, tokenizer: QSTTokenizer, recipe: Recipe) -> QSTForSequenceClassification:
    config = dict(recipe.config)
    if config.get("comparison") == "concatenate":
        config["hidden_size"] = 2 * vectors.vector_size
        if config["hidden_size"] % (heads := config["num_attention_heads"]):
            raise InputError(
                f"This preset's {heads} heads can't share twice the vectors' {vectors.vector_size} numbers."
            )
    model = QSTForSequenceClassification.from_word2vec(vectors, tokenizer, attn_implementation=ATTENTION, **config)
    if recipe.difference_start and model.config.interactive_attention:
        start_from_differences(model, recipe.difference_start)
    return model


def start_from_differences(model: QSTForSequenceClassification, gain: float) -> None:
    """Start the first feed-forward network as [W, -W], so that it reads a - c from the paper's [a; c]."""
    expand, _, contract = model.get_submodule("model.layers.0.feed_forward")
    own, aligned = expand.weight.data.chunk(2, dim=1)
    aligned.copy_(-own)
    expand.weight.data *= gain
    contract.weight.data *= gain


def saved_model(
    folder: Path, questions: Sequence[str], max_question_length: int | None
) -> tuple[QSTTokenizer, QSTForSequenceClassification]:
    """A saved model, with the new questions' tokens added and a cap that fits them."""
    cap = read_json(folder / TOKENIZER_CONFIG)["question_length"]
    if read_json(folder / CONFIG)["pooling"] != "flatten":  # whose weights have one slot for each position
        cap = max_question_length or max(cap, fitting_cap(questions))
    tokenizer, model = load_saved(folder, max_position_embeddings=cap + 1, attn_implementation=ATTENTION)
    tokenizer.init_kwargs["question_length"], tokenizer.model_max_length = cap, 2 * cap + 2

    counts = Counter(token for tokens in QSTTokenizer.split(questions, tokenizer.segmentation) for token in tokens)
    if added := tokenizer.extend_vocabulary(counts):
        known = model.get_input_embeddings().weight.detach().clone()
        embeddings = model.resize_token_embeddings(len(tokenizer), mean_resizing=False).weight.data
        # Spread out like the known vectors: rows near their mean would make all new tokens look alike.
        embeddings[len(known) :] = known.mean(0) + torch.randn_like(embeddings[len(known) :]) * known.std(0)
        logger.info("Added %d tokens to the vocabulary.", added)
    return tokenizer, model
