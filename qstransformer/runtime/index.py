"""Finding the FAQ entry that a question asks for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from qstransformer.data.faq import Entry
from qstransformer.errors import InputError
from qstransformer.runtime import index_folder
from qstransformer.runtime.matcher import Matcher
from qstransformer.runtime.retrieval import Retriever, match_scores

DEFAULT_THRESHOLD = 0.3
CANDIDATES = 30
_QUERIES_AT_A_TIME = 256


class Hit(NamedTuple):
    id: str | int
    question: str  # the entry's standard question
    answer: str
    score: float
    matched: str  # the wording that scored best


class _Lookup(NamedTuple):
    wordings: list[str]
    owners: list[Entry]
    retriever: Retriever


class QuestionIndex:
    """FAQ entries, searched by every wording. Threads may search side by side, while none edits.

    Attributes:
        threshold: An entry is returned from this score on. It is the index's own, since picking the best of many
            candidates is another task than judging one pair.
    """

    def __init__(self, matcher: Matcher, threshold: float = DEFAULT_THRESHOLD) -> None:
        self.matcher, self.threshold = matcher, threshold
        self._entries: dict[str, Entry] = {}  # by their ids as text, so that 7 and "7" are one id
        self._next_id = 0
        self._lookup: _Lookup | None = None

    @classmethod
    def build(
        cls, questions: Iterable[str | Entry], matcher: Matcher | None = None, threshold: float = DEFAULT_THRESHOLD
    ) -> Self:
        """Index questions or entries. Those without an id are numbered from 0."""
        if isinstance(questions, str):
            raise InputError("Expected a list of questions or entries. To index a file, pass `read_faq(path)`.")
        index = cls(matcher or Matcher.from_pretrained(), threshold)
        index.add(questions)
        return index.prepare()

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Entry]:
        return map(_copy, self._entries.values())

    def add(self, questions: str | Entry | Iterable[str | Entry]) -> list[str | int]:
        """Add one entry or many, and return their ids. A removed entry's number is never given out again."""
        entries = self._checked([questions] if isinstance(questions, str | Entry) else questions)
        given = [str(entry.id) for entry in entries if entry.id is not None]
        seen = set(self._entries)
        for key in given:
            if key in seen:
                raise InputError(f"The id {key!r} is taken. To change its entry, call `update`.")
            seen.add(key)
        self._next_id = max([self._next_id, *(int(key) + 1 for key in given if key.isdecimal())])
        numbers = count(self._next_id)
        ids = [next(numbers) if entry.id is None else entry.id for entry in entries]
        self._next_id = next(numbers)
        for entry, entry_id in zip(entries, ids, strict=True):
            entry.id, self._entries[str(entry_id)] = entry_id, entry
        self._lookup = None
        return ids

    def update(
        self, id: str | int, question: str | None = None, answer: str | None = None, phrasings: list[str] | None = None
    ) -> None:
        """Change the given parts of an entry. Its id stays."""
        [key] = self._keys([id])
        parts = {"question": question, "answer": answer, "phrasings": phrasings}
        changes: dict = {name: value for name, value in parts.items() if value is not None}
        [self._entries[key]] = self._checked([replace(self._entries[key], **changes)])
        self._lookup = None

    def remove(self, ids: str | int | Iterable[str | int]) -> None:
        for key in self._keys([ids] if isinstance(ids, str | int) else ids):
            del self._entries[key]
        self._lookup = None

    def search(self, query: str, top_k: int = 5, threshold: float | None = None) -> list[Hit]:
        """The entries that match, best first, each once. None matches: an empty list."""
        return next(self.search_many([query], top_k, threshold))

    def search_many(
        self, queries: Iterable[str], top_k: int = 5, threshold: float | None = None
    ) -> Iterator[list[Hit]]:
        """`search` for each query, several times quicker."""
        if top_k < 1:
            raise InputError(f"top_k should be at least 1, not {top_k}.")
        remaining, least = iter(queries), self.threshold if threshold is None else threshold
        while chunk := list(islice(remaining, _QUERIES_AT_A_TIME)):
            self.matcher.check(chunk)
            yield from self._search(chunk, top_k, least)

    def _search(self, queries: list[str], top_k: int, threshold: float) -> Iterator[list[Hit]]:
        if (lookup := self.prepare()._lookup) is None:
            yield from ([] for _ in queries)
            return
        wordings, owners, retriever = lookup
        found = retriever.search(queries, max(CANDIDATES, 3 * top_k))
        pairs = [(query, wordings[n]) for query, (numbers, _) in zip(queries, found, strict=True) for n in numbers]
        cosines = np.concatenate([cosines for _, cosines in found])
        scores = match_scores(self.matcher.try_predict(pairs)[0], cosines)
        ends = np.cumsum([len(numbers) for numbers, _ in found])
        for (numbers, _), own in zip(found, np.split(scores, ends[:-1]), strict=True):
            hits: dict[object, Hit] = {}
            for at in np.argsort(-own, kind="stable")[: np.count_nonzero(own >= threshold)]:
                entry = owners[numbers[at]]
                assert entry.id is not None
                hits.setdefault(
                    entry.id, Hit(entry.id, entry.question, entry.answer, float(own[at]), wordings[numbers[at]])
                )
            yield list(hits.values())[:top_k]

    def prepare(self) -> Self:
        """Bring the retriever up to date now. The next search would do it otherwise."""
        if self._entries and self._lookup is None:
            wordings = [text for entry in self._entries.values() for text in entry.wordings]
            owners = [entry for entry in self._entries.values() for _ in entry.wordings]
            self._lookup = _Lookup(wordings, owners, Retriever(wordings, self.matcher.normalize))
        return self

    def save(self, path: str | Path) -> None:
        """Write a folder that holds the model too, so that it needs nothing else."""
        saved = index_folder.SavedIndex(list(self._entries.values()), self._next_id, self.threshold, self.matcher.model)
        index_folder.write(Path(path), saved._replace(model=saved.model._replace(threshold=self.matcher.threshold)))

    @classmethod
    def load(cls, path: str | Path, matcher: Matcher | None = None) -> Self:
        """Open a saved index with its own model. Another `matcher` is refused: the threshold would not fit it."""
        saved = index_folder.read(Path(path))
        if matcher and matcher.model.weights_hash != saved.model.weights_hash:
            raise InputError(f"{path} was built with another model. Leave the model out, or build the index again.")
        index = cls(matcher or Matcher(saved.model), saved.threshold)
        index._entries, index._next_id = {str(entry.id): entry for entry in saved.entries}, saved.next_id
        return index

    def _checked(self, questions: Iterable[str | Entry]) -> list[Entry]:
        entries = [_copy(item) if isinstance(item, Entry) else Entry(item) for item in questions]
        self.matcher.check([text for entry in entries for text in (entry.question, *entry.phrasings)])
        return entries

    def _keys(self, ids: Iterable[str | int]) -> Sequence[str]:
        keys = list(dict.fromkeys(map(str, ids)))
        if unknown := [key for key in keys if key not in self._entries]:
            raise InputError(f"No entry has the id {unknown[0]!r}.")
        return keys


def _copy(entry: Entry) -> Entry:
    if (
        isinstance(entry.phrasings, str)
        or not isinstance(entry.answer, str)
        or not isinstance(entry.id, str | int | None)
    ):
        raise InputError(
            f"Expected a text answer, a list of phrasings and a text or integer id, and got {entry!r:.120}."
        )
    return Entry(entry.question, entry.answer, list(entry.phrasings), entry.id)
