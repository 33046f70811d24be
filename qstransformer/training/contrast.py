"""Contrast pairs: small edits whose label follows from how they were made.

Labelled sets seldom hold two questions that differ in one decisive word, so a model trained on them alone calls
"high" and "low" the same. Each edit here comes with its counterpart that keeps the meaning, so that the model learns
which differences matter, and not that every difference does.
"""

import random
import re
from collections.abc import Callable
from itertools import pairwise

import rjieba

from qstransformer.data.pairs import Pair, questions_of
from qstransformer.training.augmentation import TopicWords, replace_word
from qstransformer.training.examples import Examples, normalizer
from qstransformer.training.lexicon import lexicon, near_name, other_number
from qstransformer.training.templated import templated_pair

TEMPLATED_SHARE = 0.65
_OPENINGS = [
    "请问",
    "请问一下，",
    "你好，",
    "您好，请问",
    "问一下",
    "想知道",
    "我想问下",
    "麻烦问一下，",
    "求助：",
    "谁知道",
]
_ENDINGS = ["?", "？", "？", "？？", "。", "！", "!!!", "…", "~", "啊", "呢", "呀？", "，谢谢", "？急！", "，求解答"]
_WRAPPINGS = ["“{}”", '"{}"', "【{}】", "【求助】{}", "**{}**", "（{}）", "问：{}"]
_NEGATED = re.compile(r"[不没无未别否非勿]|\bno|n't")
_NEGATABLE = re.compile(
    r"可以|能|会|需要|应该|适合|适宜|想|用|吃|喝|做|发烧|咳嗽|疼|痛|痒|出|有(?!什么|哪|啥|点|些|多|何)"
)
_DIRECTED = re.compile(
    r"(会|能|可以|是否会|会不会)?(引起|导致|引发|造成|诱发|影响|变成|转[成为到入]|传染给|代替|[换改]成|比|到)的?"
)

Edit = Callable[[str, str], str | None]  # changes a question's meaning, given its partner


class _Editor:
    def __init__(self, examples: Examples, rng: random.Random) -> None:
        self._rng, self._examples = rng, examples
        self._sources = [pairs for pairs in (examples.train, examples.train, examples.related) if pairs]
        self.words = TopicWords(questions_of(examples.train + examples.related))

    def pair(self) -> Pair | None:
        """A labelled pair or a question with itself, perhaps with one side changed in meaning."""
        rng = self._rng
        pair = rng.choice(rng.choice(self._sources))
        first, second = rng.sample(pair[:2], 2)
        if rng.random() < 0.08:
            second = rng.choice(rng.choice(self._sources)).first
            unrelated = len(set(first) & set(second)) < 0.3 * min(len(set(first)), len(set(second)))
            return Pair(first, second, 0) if unrelated and self._examples.may_pair(first, second) else None
        if not pair.label or rng.random() < 0.4:
            second = (rng.random() < 0.5 and lexicon().reword(first, rng)) or first
        if rng.random() < 0.2:
            return Pair(first, second, 1)
        edits: list[Edit] = [self._other_name, self._opposite, self._negation, self._other_number, self._turned]
        [edit] = rng.choices(edits, [2, 2.5, 1.5, 4, 2])
        if not (edited := edit(second, first)) or normalizer()(edited) in map(normalizer(), (first, second)):
            return None
        if rng.random() < 0.3:  # the edit is no sign of a difference when both sides have it
            return Pair(edited, lexicon().reword(edited, rng) or edited, 1)
        return Pair(first, edited, 0)

    def _other_name(self, question: str, partner: str) -> str | None:
        nouns = [word for word, tag in rjieba.tag(question) if tag.startswith(("n", "eng")) and len(word) > 1]
        if not (
            shared := [word for word in nouns if word in partner and word.isalnum() and word not in lexicon().synonyms]
        ):
            return None
        old = self._rng.choice(shared)
        others = [near_name(old, self._rng), lexicon().name(self._rng), self._rng.choice(self.words.nouns or [old])]
        return replace_word(question, old, self._rng.choice(others))

    def _opposite(self, question: str, partner: str) -> str | None:
        # One character is an opposite only as a word of its own, or where a word ends.
        ends = {end for _, _, end in rjieba.tokenize(question)}
        found = [m for m in lexicon().find_opposite.finditer(question) if m.end() in ends and m[0] in partner]
        if not (
            found := [m for m in found if m[0] not in "多好下来还去发收生上里" and question[m.start() - 1] != "多"]
        ):
            return None
        match = self._rng.choice(found)
        return question[: match.start()] + self._rng.choice(lexicon().opposites[match[0]]) + question[match.end() :]

    def _negation(self, question: str, partner: str) -> str | None:
        starts = {start for _, start, _ in rjieba.tokenize(question)}
        found = [match for match in _NEGATABLE.finditer(question) if match.start() in starts and match[0] in partner]
        # "Can I ...?" and "Can't I ...?" get the same answer, so the verb that carries a yes-no question stays.
        found = [
            match for match in found if match[0] not in "可以能会需要应该有用" or not re.search("[吗嘛]", question)
        ]
        if not found or _NEGATED.search(question + partner):
            return None
        match = self._rng.choice(found)
        return question[: match.start()] + ("没" if match[0] == "有" else "不") + question[match.start() :]

    def _other_number(self, question: str, partner: str) -> str | None:
        found = re.finditer(r"[0-9]+(\.[0-9]+)?|[两二三四五六七八九十](?=[个天岁周月年次片期级])", question)
        if not (shared := [match for match in found if match[0] in partner]):
            return None
        match = self._rng.choice(shared)
        new = other_number(match[0], self._rng) if match[0].isascii() else self._rng.choice("一三四五六七八九")
        return question[: match.start()] + new + question[match.end() :]

    def _turned(self, question: str, partner: str) -> str | None:
        """Two names change places around a verb."""
        words, tags = zip(*rjieba.tag(question), strict=True)
        spans = [match.span() for match in re.finditer("[ne]+", "".join(tag[0] for tag in tags))]
        around_verb = [
            ("".join(words[:a]), "".join(words[a:b]), "".join(words[b:c]), "".join(words[c:d]), "".join(words[d:]))
            for (a, b), (c, d) in pairwise(spans)
            if c - b <= 3
        ]
        options = [
            start + other + verb + one + end
            for start, one, verb, other, end in around_verb
            if min(len(one), len(other)) > 1 and _DIRECTED.fullmatch(verb)
        ]
        return self._rng.choice(options) if options else None


def _decorated(question: str, rng: random.Random) -> str:
    """With what people add that changes nothing: a greeting, punctuation, emoji."""
    if question.isascii():
        return (
            rng.choice(["", "", "", "", "hi, ", "please, "]) + question + rng.choice(["", "?", "?", "??", "? thanks"])
        )
    if rng.random() < 0.02:
        question = rng.choice(_WRAPPINGS).format(question)
    if rng.random() < 0.12:
        question = rng.choice(_OPENINGS) + question
    if rng.random() < 0.3:
        question = (question.rstrip("?？。") or question) + rng.choice(_ENDINGS)
    return question + chr(rng.randint(0x1F600, 0x1F64F)) * (rng.random() < 0.03) * rng.choice([1, 1, 2])


def contrast_pairs(examples: Examples, count: int, seed: int) -> list[Pair]:
    """Pairs from templates on many subjects, and from edits of the training and related pairs."""
    rng = random.Random(seed)
    editor = _Editor(examples, rng)
    pairs: list[Pair] = []
    while len(pairs) < count:
        templated = len(pairs) < TEMPLATED_SHARE * count
        pair = templated_pair(editor.words.nouns, rng) if templated else editor.pair()
        if pair and (pair.label or pair.first != pair.second):
            first, second = rng.sample(pair[:2], 2)
            pairs.append(Pair(_decorated(first, rng), _decorated(second, rng), pair.label))
    return pairs
