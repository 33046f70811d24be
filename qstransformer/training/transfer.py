"""The transfer set: unlabelled pairs, made from the user's questions, for a teacher to score."""

import random
from collections.abc import Sequence
from difflib import SequenceMatcher

import rjieba

from qstransformer.data.pairs import Pair, questions_of
from qstransformer.runtime.retrieval import Retriever
from qstransformer.training.augmentation import TopicWords, swap_on_both_sides, with_added_pairs
from qstransformer.training.examples import Examples, normalizer
from qstransformer.training.lexicon import lexicon

SLOT = "\N{WHITE SQUARE}"
NEIGHBOURS = 20
RELATED_SHARE = 0.25  # of the pairs start from related files, if there are any


class _Source:
    """What labelled pairs offer for making more: near questions, and frames around a topic."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs = pairs
        self.questions = questions_of(pairs)
        self.words = TopicWords(self.questions)
        self.near_questions = Retriever(self.questions, normalizer()).neighbours(NEIGHBOURS)
        self.numbers = {question: n for n, question in enumerate(self.questions)}
        # "Is asthma catching?" and "Can one catch asthma?" give the topic "asthma" and two frames.
        framed = [(pair, topic) for pair in pairs if len(topic := _longest_shared(pair)) > 1]
        self.topics = [topic for _, topic in framed] or self.questions
        self.framed = [Pair(p.first.replace(t, SLOT, 1), p.second.replace(t, SLOT, 1), p.label) for p, t in framed]
        self.framed = self.framed or [Pair(SLOT, SLOT, 1)]
        self.frames = questions_of(self.framed)
        self.frame_numbers = {frame: n for n, frame in enumerate(self.frames)}
        self.near_frames = Retriever(self.frames, normalizer()).neighbours(NEIGHBOURS)

    def labelled(self, rng: random.Random) -> tuple[str, str]:
        """A labelled pair, most often about something else."""
        pair = rng.choice(self.pairs)
        shared = self.words.shared(pair)
        for word in rng.sample(shared, min(len(shared), rng.choice([0, 1, 1, 2, 3]))):
            pair = swap_on_both_sides(
                pair, word, self.words.like(word, rng) if rng.random() < 0.75 else lexicon().name(rng)
            )
        return pair.first, pair.second

    def neighbours(self, rng: random.Random) -> tuple[str, str]:
        """A question, and one that a search for it or for its partner would find."""
        first, second = rng.sample(rng.choice(self.pairs)[:2], 2)
        near = self.near_questions[self.numbers[rng.choice([first, second])]]
        return first, self.questions[near[int(len(near) * rng.random() ** 2)]] if near else second

    def reframed(self, rng: random.Random) -> tuple[str, str]:
        """Two frames, from one pair or from near ones, around another pair's topic."""
        first, second = rng.sample(rng.choice(self.framed)[:2], 2)
        if (near := self.near_frames[self.frame_numbers[rng.choice([first, second])]]) and rng.random() < 0.7:
            second = self.frames[rng.choice(near)]
        topic = rng.choice(self.topics) if rng.random() < 0.7 else lexicon().name(rng)
        return first.replace(SLOT, topic), second.replace(SLOT, topic)


class TransferSet:
    def __init__(self, examples: Examples, seed: int) -> None:
        self._examples = examples
        self._own = _Source(with_added_pairs(examples, ["implied"], seed))
        self._related = _Source(examples.related) if examples.related else self._own
        self._rewordings: dict[str, list[str]] = {}  # what stands in a phrase's place across a similar pair
        for pair in [*self._own.pairs, *examples.related]:
            for old, new in _replacements(pair) if pair.label else []:
                self._rewordings.setdefault(old, []).append(new)
                self._rewordings.setdefault(new, []).append(old)

    def sample(self, count: int, seed: int) -> list[Pair]:
        """`count` pairs, or a few less. Their labels are placeholders."""
        rng, pairs = random.Random(seed), []
        for _ in range(count):
            source = self._related if rng.random() < RELATED_SHARE else self._own
            [make] = rng.choices([source.labelled, source.neighbours, source.reframed], [4, 2.5, 3.5])
            first, second = rng.sample(make(rng), 2)
            if not self._examples.may_pair(first, second):
                continue
            if rng.random() < 0.06:
                second = self._edit(first, source, rng)
            while rng.random() < 0.4:
                first, second = self._edit(second, source, rng), first
            pairs.append(Pair(first, second, 0))
        return pairs

    def _edit(self, question: str, source: _Source, rng: random.Random) -> str:
        """Reword, drop, add or replace a word or two. Whether the meaning survives is for the teacher to say."""
        words, draw = rjieba.cut(question), rng.random()
        if draw < 0.2:
            return lexicon().reword(question, rng) or question
        if draw < 0.65:
            spans = [(at, at + size) for size in (1, 2, 3) for at in range(len(words) - size + 1)]
            if known := [(start, end) for start, end in spans if "".join(words[start:end]) in self._rewordings]:
                start, end = rng.choice(known)
                words[start:end] = [rng.choice(self._rewordings["".join(words[start:end])])]
        else:
            at, other = rng.randrange(len(words)), rng.choice(rjieba.cut(rng.choice(source.questions)))
            words[at : at + 1] = rng.choice([[], [], [other], [other, words[at]]])
        edited = "".join(words)
        return edited if any(map(str.isalnum, edited)) else question


def _longest_shared(pair: Pair) -> str:
    words = rjieba.cut(pair.first[:200])
    match = SequenceMatcher(None, words, rjieba.cut(pair.second[:200]), autojunk=False).find_longest_match()
    return "".join(words[match.a : match.a + match.size])


def _replacements(pair: Pair) -> list[tuple[str, str]]:
    one, other = ([word for word in rjieba.cut(text[:200]) if word.isalnum()] for text in pair[:2])
    return [
        ("".join(one[start:end]), "".join(other[other_start:other_end]))
        for kind, start, end, other_start, other_end in SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
        if kind == "replace" and end - start <= 3 and other_end - other_start <= 3
    ]
