"""Splits that keep a question's group on one side."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from qstransformer.data.faq import Entry
from qstransformer.data.pairs import Pair, questions_of
from qstransformer.errors import InputError


def split_by_group(pairs: Sequence[Pair], share: float, seed: int) -> tuple[list[Pair], list[Pair]]:
    """Hold out about `share` of the pairs, so that no first question is on both sides and both have both labels."""
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(pair.first, []).append(pair)
    order = list(groups)
    random.Random(seed).shuffle(order)
    total, held = [0, 0], [0, 0]
    for pair in pairs:
        total[int(pair.label)] += 1

    held_out = set()
    for first in order:
        counts = [sum(pair.label == label for pair in groups[first]) for label in (0, 1)]
        wanted = sum(held) < share * len(pairs) or any(counts[label] and not held[label] for label in (0, 1))
        if wanted and all(held[label] + counts[label] < total[label] for label in (0, 1)):
            held_out.add(first)
            held = [held[label] + counts[label] for label in (0, 1)]
    if not all(held):
        raise InputError(
            "There are too few question groups to hold some out for validation: each class needs at least two "
            "different first questions. Add pairs, or pass --validation_file."
        )
    return [p for p in pairs if p.first not in held_out], [p for p in pairs if p.first in held_out]


def describe_overlap(train: Sequence[Pair], other: Sequence[Pair]) -> str:
    """What `other` shares with the training pairs, or "" if nothing."""
    questions = set(questions_of(train)) & set(questions_of(other))
    groups = {pair.first for pair in train} & {pair.first for pair in other}
    pairs = {frozenset(pair[:2]) for pair in train} & {frozenset(pair[:2]) for pair in other}
    return f"{len(pairs)} pairs, {len(groups)} question groups and {len(questions)} questions" if questions else ""


class FaqSplit(NamedTuple):
    kept: list[Entry]  # without what is held out
    phrasings: list[tuple[str, Entry]]  # held out of a kept entry
    entries: list[Entry]  # held out whole


def split_faq(entries: Sequence[Entry]) -> FaqSplit:
    """Hold out about a tenth of the entries and a fifth of the other phrasings.

    A hash of each text decides, not a seed. So evaluation asks only what training left out, this month and the next.
    """
    whole = _held_out([entry.question for entry in entries], 0.1) if len(entries) > 2 else set()
    kept = [entry for entry in entries if entry.question not in whole]
    asked = _held_out([text for entry in kept for text in entry.wordings[1:]], 0.2)
    return FaqSplit(
        kept=[replace(entry, phrasings=[text for text in entry.phrasings if text not in asked]) for entry in kept],
        phrasings=[(text, entry) for entry in kept for text in entry.wordings[1:] if text in asked],
        entries=[entry for entry in entries if entry.question in whole],
    )


def _held_out(texts: list[str], share: float) -> set[str]:
    lots = {text: hashlib.sha256(text.encode()).digest()[0] / 256 for text in texts}
    limit = max(share, min(lots.values(), default=0))  # at least one
    return {text for text, lot in lots.items() if lot <= limit}
