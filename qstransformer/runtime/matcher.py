"""Scoring question pairs."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qstransformer.errors import InputError
from qstransformer.export.folder import BUNDLED, find_model
from qstransformer.runtime.encoder import QuestionEncoder, pack
from qstransformer.runtime.model import RuntimeModel, load_model, open_session

logger = logging.getLogger(__name__)

CHUNK_PAIRS = 8192  # encoded and sorted at a time
BATCH_TOKENS = 1024  # keeps a batch's activations in a core's own cache
THREADS_FROM = 16  # pairs; fewer don't repay starting threads


class Alignment(NamedTuple):
    """`attention[i, j]` is the weight of the second question's token j for the first's token i. Rows sum to 1."""

    first_tokens: list[str]
    second_tokens: list[str]
    attention: NDArray[np.float32]


class Matcher:
    """Tells whether two questions ask the same thing. It can be pickled, and shared between threads."""

    def __init__(self, model: RuntimeModel, threads: int | None = None) -> None:
        self.model = model
        self.threshold = model.threshold
        self.threads = threads
        self.encoder = QuestionEncoder(model.tokenizer, model.segmentation, model.max_question_length)
        self.normalize = self.encoder.backend.normalizer.normalize_str
        self._session = open_session(model.graph)

    @classmethod
    def from_pretrained(
        cls, name: str | Path = BUNDLED, *, revision: str | None = None, threads: int | None = None
    ) -> Self:
        """Load the bundled model, a folder or a Hub repo. `threads` defaults to every available core."""
        return cls(load_model(find_model(name, revision)), threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model._replace(threshold=self.threshold), self.threads)

    def predict(self, pairs: Iterable[Sequence[str]]) -> NDArray[np.float32]:
        """The probability that each pair asks the same thing, in input order."""
        scores, shortened = self.try_predict(pairs)
        if np.isnan(scores).any():
            raise InputError(f"Pair {np.isnan(scores).argmax() + 1} has an empty question.")
        self.report_cut(shortened)
        return scores

    def try_predict(self, pairs: Iterable[Sequence[str]]) -> tuple[NDArray[np.float32], int]:
        """As `predict`, but NaN marks a pair with an empty question. Also returns how many questions were cut."""
        remaining, scores, shortened = iter(pairs), [np.empty(0, np.float32)], 0
        while chunk := list(islice(remaining, CHUNK_PAIRS)):
            rows, was_cut = self._encode(chunk)
            scores.append(self._score(_in_fixed_order(rows) if self.model.symmetric else rows))
            shortened += was_cut
        return np.concatenate(scores), shortened

    def report_cut(self, count: int) -> None:
        if count:
            logger.warning("Cut %d overlong questions to %d tokens.", count, self.model.max_question_length)

    def rank(
        self, query: str, candidates: Iterable[str], top_k: int | None = None, return_documents: bool = False
    ) -> list[dict[str, Any]]:
        """The candidates, best first, as `{"corpus_id", "score"}`, and `"text"` on request."""
        if isinstance(candidates, str) or (top_k is not None and top_k < 0):
            raise InputError("Expected a list of candidate questions, and a top_k of 0 or more.")
        texts = list(candidates)
        scores = self.predict([(query, text) for text in texts])
        return [
            {"corpus_id": n, "score": float(scores[n])} | ({"text": texts[n]} if return_documents else {})
            for n in np.argsort(-scores, kind="stable")[:top_k].tolist()
        ]

    def align(self, first: str, second: str) -> Alignment:
        """Both questions' tokens, each ending in [SEP], and the interactive attention between them."""
        if len(self._session.get_outputs()) == 1:
            raise InputError("This model was built without interactive attention, so it has no alignment.")
        self.check([first, second])
        rows, _ = self._encode([(first, second)])
        tokens = [[str(self.encoder.backend.id_to_token(n)) for n in row if n] for row in rows[0].tolist()]
        return Alignment(tokens[0], tokens[1], self._run("alignment", rows)[0, : len(tokens[0]), len(tokens[0]) :])

    def check(self, questions: Sequence[str]) -> None:
        """Raise for what `predict` would refuse, and report how many questions it would cut."""
        shortened = 0
        for start in range(0, len(questions), CHUNK_PAIRS):
            rows, was_cut = self.encoder.encode(questions[start : start + CHUNK_PAIRS])
            if not rows[:, 1].all():
                raise InputError(f"Question {start + rows[:, 1].argmin() + 1} is empty.")
            shortened += int(was_cut.sum())
        self.report_cut(shortened)

    def _encode(self, pairs: list[Any]) -> tuple[NDArray[np.int32], int]:
        """Token ids of shape (pairs, 2, cap + 1), and how many questions were cut."""
        try:
            questions = [question for first, second in pairs for question in (first, second)]
            if {str, dict} & set(map(type, pairs)):
                raise TypeError
        except (TypeError, ValueError):
            culprit = next(p for p in pairs if isinstance(p, str | dict) or not isinstance(p, Sized) or len(p) != 2)
            raise InputError(f"Expected pairs of questions, as in [(a, b)], and got {culprit!r:.80}.") from None
        rows, was_cut = self.encoder.encode(questions)
        return rows.reshape(len(pairs), 2, -1), int(np.count_nonzero(was_cut))

    def _score(self, rows: NDArray[np.int32]) -> NDArray[np.float32]:
        margins = np.empty(len(rows), np.float32)

        def run(batches: Iterator[NDArray[np.intp]]) -> None:
            for batch in batches:
                logits = self._run("logits", rows[batch])
                margins[batch] = logits[:, 1] - logits[:, 0]

        batches = iter(_batches((rows != 0).sum((1, 2))))
        if len(rows) < THREADS_FROM:
            run(batches)
        else:
            from concurrent.futures import ThreadPoolExecutor

            threads = min(self.threads or available_cores(), len(rows) // (THREADS_FROM // 2))
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, [batches] * threads))
        margins[~rows[:, :, 1].all(1)] = np.nan
        return 0.5 + 0.5 * np.tanh(0.5 * margins)  # the sigmoid, without overflow

    def _run(self, output: str, rows: NDArray[np.int32]) -> NDArray[np.float32]:
        return self._session.run([output], pack(rows))[0]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_fixed_order(rows: NDArray[np.int32]) -> NDArray[np.int32]:
    """Order each pair by its ids. A symmetric model ignores the order, but int8 rounding does not."""
    texts = rows.view(f"S{rows.shape[2] * rows.itemsize}")
    return np.where((texts[:, 0] > texts[:, 1])[..., None], rows[:, ::-1], rows)


def _batches(lengths: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Row numbers in batches of one length each. With no padding, no time is wasted and no score moves."""
    order = np.argsort(-lengths, kind="stable")
    ordered = lengths[order]
    edges = [0, *((ordered[1:] != ordered[:-1]).nonzero()[0] + 1).tolist(), len(order)]
    sizes = [max(BATCH_TOKENS // int(ordered[start]), 1) for start in edges[:-1]]
    return [
        order[at : min(at + size, end)]
        for (start, end), size in zip(pairwise(edges), sizes, strict=True)
        for at in range(start, end, size)
    ]
