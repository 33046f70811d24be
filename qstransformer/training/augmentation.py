"""Pairs whose labels follow from the labelled ones. Each kind adds a bounded number for each labelled pair."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import rjieba

from qstransformer.data.pairs import Pair, questions_of
from qstransformer.training.examples import Examples, paraphrase_groups

GROUP_WINDOW = 5  # each member of a group meets this many others at most
TOPIC_WORD_SHARE = 0.01  # a word in more of the questions than this is part of their phrasing


class TopicWords:
    """The rarer words of some questions: what they are about, as opposed to how they ask."""

    def __init__(self, questions: Sequence[str]) -> None:
        tagged = {question: dict(rjieba.tag(question)) for question in questions}
        counts = Counter(word for question in questions for word in tagged[question])
        limit = max(TOPIC_WORD_SHARE * len(questions), 8)
        self._tags = {
            word: tag[0]
            for words in tagged.values()
            for word, tag in words.items()
            if counts[word] <= limit and len(word) > 1 and word.isalnum()
        }
        self._by_tag: dict[str, list[str]] = {}
        for word, tag in self._tags.items():
            self._by_tag.setdefault(tag, []).append(word)
        self._of = {question: [word for word in words if word in self._tags] for question, words in tagged.items()}
        self.nouns = self._by_tag.get("n", []) + self._by_tag.get("e", [])  # "eng" tags Latin words

    def shared(self, pair: Pair) -> list[str]:
        return [word for word in self._of[pair.first] if word in pair.second]

    def like(self, word: str, rng: random.Random) -> str:
        """Another topic word of the same part of speech."""
        return rng.choice(self._by_tag[self._tags[word]])


def replace_word(text: str, old: str, new: str) -> str:
    """Like `str.replace`, but never inside a longer Latin word."""
    return re.sub(rf"(?<![a-zA-Z]){old}(?![a-zA-Z])", new, text) if old.isascii() else text.replace(old, new)


def swap_on_both_sides(pair: Pair, old: str, new: str) -> Pair:
    return Pair(replace_word(pair.first, old, new), replace_word(pair.second, old, new), pair.label)


def implied(pairs: Sequence[Pair], rng: random.Random) -> Iterator[Pair]:
    """Two paraphrases of one question match each other, and don't match its near misses."""
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        group = groups.setdefault(pair.first, [])
        for other in group[-GROUP_WINDOW:]:
            if pair.label or other.label:
                yield Pair(other.second, pair.second, min(pair.label, other.label))
        group.append(pair)


def swapped(pairs: Sequence[Pair], rng: random.Random) -> Iterator[Pair]:
    """A pair keeps its label when a topic word changes on both sides."""
    words = TopicWords(questions_of(pairs))
    for pair in pairs:
        if shared := words.shared(pair):
            word = rng.choice(shared)
            yield swap_on_both_sides(pair, word, words.like(word, rng))


def obvious(pairs: Sequence[Pair], rng: random.Random) -> Iterator[Pair]:
    """Identical and unrelated pairs, which labelled sets leave out and a search meets all the time."""
    groups = paraphrase_groups(pairs)
    questions = list(groups)
    for _ in range(max(len(pairs) // 25, min(len(pairs), 100))):
        first, second = rng.choice(questions), rng.choice(questions)
        yield Pair(first, first, 1)
        if groups[first] != groups[second] and _overlap(first, second) < 0.3:
            yield Pair(first, second, 0)


def _overlap(first: str, second: str) -> float:
    one, other = set(rjieba.cut(first)), set(rjieba.cut(second))
    return len(one & other) / len(one | other)


ADDED_PAIRS = {"implied": implied, "swapped": swapped, "obvious": obvious}


def with_added_pairs(examples: Examples, kinds: Sequence[str], seed: int) -> list[Pair]:
    """The training pairs, and each kind made from all pairs before it. No validation pair is among them."""
    pairs, rng = list(examples.train), random.Random(seed)
    held_out = {frozenset(pair[:2]) for pair in examples.validation}
    for kind in kinds:
        added = ADDED_PAIRS[kind](pairs, rng)
        pairs = pairs + [p for p in added if examples.may_pair(p.first, p.second) and frozenset(p[:2]) not in held_out]
    return pairs
