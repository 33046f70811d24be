"""How an index answers questions that it has not seen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from qstransformer.data.faq import Entry
from qstransformer.data.splits import split_faq
from qstransformer.errors import InputError
from qstransformer.runtime.index import QuestionIndex
from qstransformer.runtime.matcher import Matcher


class Trial(NamedTuple):
    question: str
    expected: str | None  # its entry's question; None if the index holds no answer for it
    found: str | None  # the best entry's question, however low its score
    right: bool
    score: float


def ask_held_out(entries: Sequence[Entry], matcher: Matcher) -> list[Trial]:
    """Index the FAQ without some phrasings and some whole entries, and ask those."""
    split = split_faq(entries)
    if not split.phrasings:
        raise InputError("The FAQ has no other phrasings to hold out. Add some, in a column named phrasings or 相似问.")
    index = QuestionIndex.build(split.kept, matcher)
    meanings = {entry.id: entry.meaning for entry in index}
    answerable = set(meanings.values())
    asked = split.phrasings + [(text, entry) for entry in split.entries for text in entry.wordings]
    results = index.search_many([text for text, _ in asked], top_k=1, threshold=0)
    return [
        Trial(
            question=text,
            expected=entry.question if entry.meaning in answerable else None,
            found=hits[0].question if hits else None,
            right=bool(hits) and meanings[hits[0].id] == entry.meaning,
            score=hits[0].score if hits else 0.0,
        )
        for (text, entry), hits in zip(asked, results, strict=True)
    ]


def faq_metrics(trials: Sequence[Trial], threshold: float) -> dict[str, Any]:
    """Counts of right, wrong and refused. For a question of a held-out entry, refusing is the best outcome."""

    def counts(some: Sequence[Trial]) -> dict[str, int]:
        answered = [trial.right for trial in some if trial.found and trial.score >= threshold]
        right = sum(answered)
        return {
            "questions": len(some),
            "right": right,
            "wrong": len(answered) - right,
            "refused": len(some) - len(answered),
        }

    total, answerable = counts(trials), counts([trial for trial in trials if trial.expected])
    return total | {
        "threshold": threshold,
        "precision": total["right"] / max(total["right"] + total["wrong"], 1),
        "recall": total["right"] / max(answerable["questions"], 1),
        "with_an_answer": answerable,
        "without_an_answer": counts([trial for trial in trials if not trial.expected]),
    }
