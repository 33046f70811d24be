"""Contrast pairs from the lexicon's templates."""

import random
import re

from qstransformer.data.pairs import Pair
from qstransformer.training.lexicon import (
    SLOT,
    Meaning,
    choose_wording,
    lexicon,
    made_up_name,
    near_name,
    number,
    other_number,
)

Slot = tuple[str, str]  # a class of words, and "2" for its second word


def templated_pair(topic_words: list[str], rng: random.Random) -> Pair | None:
    """Two wordings of one question, or of two that differ in their intent, in one slot, or in the slots' order."""
    subjects = list(lexicon().subjects.values())
    [intents] = rng.choices(subjects, list(map(len, subjects)))
    intent, other_intent = rng.sample(list(intents), 2)
    change = rng.choices(["nothing", "intent", "slot", "order"], [4.5, 1.5, 4, 8 * ("2}" in intents[intent][0])])[0]
    first = choose_wording(intents[intent], rng)
    second = choose_wording(intents[other_intent if change == "intent" else intent], rng)
    if change in ("slot", "order") and rng.random() < 0.5:
        second = first

    slots: list[Slot] = list(dict.fromkeys(SLOT.findall(first + second)))
    meanings = {slot: _meaning(slot[0], topic_words, rng) for slot in slots}
    if len({meaning[0] for meaning in meanings.values()}) < len(slots):
        return None
    changed = dict(meanings)
    if change == "slot":
        [slot] = rng.choices(slots, [1 if kind in lexicon().names else 4 if kind == "n" else 2 for kind, _ in slots])
        changed[slot] = _other_meaning(slot[0], meanings[slot], topic_words, rng)
        if set(changed[slot]) & set(meanings[slot]):
            return None
    elif change == "order":
        kind = next(kind for kind, mark in slots if mark)
        changed[kind, ""], changed[kind, "2"] = meanings[kind, "2"], meanings[kind, ""]

    same = change == "nothing" or (change == "order" and intent.startswith("either_"))
    wording = rng.randrange(12)
    first, second = _fill(first, meanings, wording), _fill(second, changed, wording + rng.choice([0, 1, 1, 2, 3]))
    return Pair(first, (rng.random() < 0.15 and lexicon().reword(second, rng)) or second, int(same))


def _fill(template: str, meanings: dict[Slot, Meaning], wording: int) -> str:
    def word(match: re.Match[str]) -> str:
        meaning = meanings[match[1], match[2]]
        return meaning[0 if template.isascii() and match[1] == "n" else wording % len(meaning)]

    return SLOT.sub(word, template)


def _meaning(kind: str, topic_words: list[str], rng: random.Random) -> Meaning:
    if kind == "n":
        return number(rng)
    if kind in lexicon().choices:
        return rng.choice(lexicon().choices[kind])
    meanings, draw = lexicon().names[kind], rng.random()
    latin = meanings[0][0].isascii() and meanings[-1][0].isascii()
    if draw < 0.2:
        return [made_up_name(rng, latin)]
    return [rng.choice(topic_words)] if draw < 0.4 and topic_words and not latin else rng.choice(meanings)


def _other_meaning(kind: str, meaning: Meaning, topic_words: list[str], rng: random.Random) -> Meaning:
    word, draw = meaning[0], rng.random()
    if kind == "n":
        return [other_number(word, rng)] if draw < 0.7 else number(rng)
    if kind in ("quality", "action") and draw < 0.85:
        return [rng.choice(lexicon().opposites[word])]
    if kind in lexicon().choices:
        return rng.choice([other for other in lexicon().choices[kind] if other != meaning])
    if draw < 0.25:
        return [near_name(word, rng)]
    alike = [other for other in lexicon().names[kind] if other != meaning and set(other[0]) & set(word)]
    return rng.choice(alike) if alike and draw < 0.6 else _meaning(kind, topic_words, rng)
