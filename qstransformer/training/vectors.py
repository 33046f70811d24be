"""Where a new model's vectors come from: Word2vec on the questions, or the user's own file."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from numpy.typing import NDArray

from qstransformer.auto import QSTTokenizer
from qstransformer.data.formats import text_lines
from qstransformer.errors import InputError
from qstransformer.training.presets import Recipe


def train_word2vec(texts: Sequence[str], recipe: Recipe, seed: int) -> KeyedVectors:
    sentences = QSTTokenizer.split(texts, recipe.segmentation)
    counts = Counter(token for sentence in sentences for token in sentence)
    # A rare character falls back to bytes, which teaches the model those. A rare Latin word would be spelled out.
    counts.update({token: recipe.word2vec["min_count"] for token in counts if token.islower() or len(counts) < 100})
    model = Word2Vec(**recipe.word2vec, seed=seed, workers=1)  # more workers would make the result vary
    model.build_vocab_from_freq(counts)
    model.train(sentences, total_examples=len(sentences), epochs=model.epochs)
    if recipe.whitening:
        model.wv.vectors = whiten(model.wv.vectors, recipe.whitening)
    return model.wv


def whiten(vectors: NDArray[np.float32], strength: float) -> NDArray[np.float32]:
    """Even out the variance of the axes, fully at a strength of 1.

    On a few thousand questions, Word2vec puts most variance on a few axes, and different words look alike.
    """
    left, scales, right = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    return (left * scales ** (1 - strength)) @ right


def read_text(path: str, encoding: str | None) -> list[str]:
    return [line.strip() for line in text_lines(path, Path(path), encoding) if line.strip()]


def read_word2vec(path: str, encoding: str | None) -> KeyedVectors:
    """Read word2vec's binary format, or its text format with or without the line of sizes."""
    with open(path, "rb") as stream:
        sizes, start = stream.readline(100).split(), stream.read(4096)
    # Floats as bytes soon hold a control character, and text does not.
    binary = len(sizes) == 2 and all(map(bytes.isdigit, sizes)) and any(b < 32 and b not in b"\t\r\n" for b in start)
    try:
        if binary:
            return KeyedVectors.load_word2vec_format(path, binary=True, encoding=encoding or "utf-8")
        with tempfile.TemporaryDirectory() as scratch:
            clean = Path(scratch, "vectors.txt")
            lines = (line.replace("\t", " ") for line in text_lines(path, Path(path), encoding) if line.strip())
            with clean.open("w", encoding="utf-8") as copy:
                copy.write(first := next(lines, ""))
                copy.writelines(lines)
            return KeyedVectors.load_word2vec_format(clean, no_header=len(first.split()) != 2)
    except (ValueError, EOFError, TypeError) as error:
        raise InputError(
            f"{path} is not a whole word2vec file ({error}). Write it with gensim's `save_word2vec_format`."
        ) from None
