"""The words and templates that contrast pairs are made from."""

import random
import re
import string
import tomllib
from functools import cache
from pathlib import Path

import rjieba

Meaning = list[str]  # its wordings
Intents = dict[str, list[str]]

_NUMERALS = ["零", "一", "两", "三", "四", "五", "六", "七", "八", "九", "十"]
_CHOICE = re.compile(r"\(([^()]*)\)")
SLOT = re.compile(r"\{([a-z]+)(2?)\}")


def _meanings(text: str) -> list[Meaning]:
    return [entry.replace("_", " ").split("/") for entry in text.split()]


def _finder(words: dict[str, list[str]]) -> re.Pattern[str]:
    longest_first = sorted(words, key=len, reverse=True)
    return re.compile("|".join(rf"\b{word}\b" if word.isascii() else word for word in longest_first))


class Lexicon:
    def __init__(self) -> None:
        words, self.subjects = (
            tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))
            for name in ("words.toml", "templates.toml")
        )
        self.names = {kind: _meanings(text) for kind, text in words["names"].items()}
        self.choices = {kind: _meanings(text) for kind, text in words["choices"].items()}
        self.opposites: dict[str, list[str]] = {}
        for kind, key in [("quality", "qualities"), ("action", "actions"), ("", "opposites")]:
            for one, other in (entry.split("|") for entry in words[key].split()):
                self.opposites.setdefault(one, []).append(other)
                self.opposites.setdefault(other, []).append(one)
                self.choices.setdefault(kind, []).extend([[one], [other]])
        self.synonyms = {
            word: [other for other in meaning if other != word]
            for meaning in _meanings(words["synonyms"])
            for word in meaning
        }
        self.find_opposite, self._find_synonym = _finder(self.opposites), _finder(self.synonyms)
        self._chinese_names = [word for kind in self.names.values() for word, *_ in kind if not word.isascii()]

    def texts(self) -> list[str]:
        """All that is written here, for a vocabulary."""
        kinds = [*self.names.values(), *self.choices.values(), self.synonyms.values()]
        templates = [
            SLOT.sub(" ", text) for intents in self.subjects.values() for texts in intents.values() for text in texts
        ]
        return [word for kind in kinds for meaning in kind for word in meaning] + templates

    def name(self, rng: random.Random) -> str:
        """A thing to ask about, real or made up."""
        return rng.choice(self._chinese_names) if rng.random() < 0.7 else made_up_name(rng)

    def reword(self, question: str, rng: random.Random) -> str | None:
        """The question with a synonym in it, if it has a word with one."""
        edges = {0, *(end for _, _, end in rjieba.tokenize(question))}
        if not (found := [match for match in self._find_synonym.finditer(question) if set(match.span()) <= edges]):
            return None
        match = rng.choice(found)
        return question[: match.start()] + rng.choice(self.synonyms[match[0]]) + question[match.end() :]


@cache
def lexicon() -> Lexicon:
    return Lexicon()


def choose_wording(templates: list[str], rng: random.Random) -> str:
    return _CHOICE.sub(lambda match: rng.choice(match[1].split("|")), rng.choice(templates))


def some_character(rng: random.Random) -> str:
    """Mostly one of GB 2312, and sometimes one so rare that no vocabulary holds it."""
    if rng.random() < 0.12:
        return chr(
            rng.choice(
                [
                    rng.randint(0x3400, 0x4DB5),
                    rng.randint(0x4E00, 0x9FA5),
                    rng.randint(0x20000, 0x2A6D6),
                    rng.randint(0x2B820, 0x2CEA1),
                ]
            )
        )
    return bytes([rng.randint(0xB0, 0xF7 if rng.random() < 0.3 else 0xD6), rng.randint(0xA1, 0xF9)]).decode("gb2312")


def made_up_name(rng: random.Random, latin: bool = False) -> str:
    if not latin and rng.random() < 0.6:
        return "".join(some_character(rng) for _ in range(rng.choice([1, 2, 2, 3, 3, 4])))
    if rng.random() < 0.3:
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 4))) + rng.choice(["", "", number(rng)[0]])
    syllables = (
        rng.choice("bcdfghklmnprstvxz") + rng.choice("aeiouy") + rng.choice(["", "", *"lnrsx"]) for _ in range(3)
    )
    return "".join(syllables)[rng.randint(0, 3) :]


def near_name(name: str, rng: random.Random) -> str:
    """Another name that differs in one character, or in a Latin word's start or end."""
    if name.isascii():
        half = len(name) // 2
        return rng.choice([name[:half] + made_up_name(rng, True)[:4], made_up_name(rng, True)[:4] + name[half:]])
    at = rng.randrange(len(name))
    rare_neighbour = chr(ord(name[at]) ^ rng.randint(1, 63)) if name[at] >= "\U00020000" else None
    return name[:at] + (rare_neighbour or some_character(rng)) + name[at + 1 :]


def number(rng: random.Random) -> Meaning:
    if rng.random() < 0.4:
        value = rng.randint(1, 10)
        return [str(value), str(value), _NUMERALS[value]]
    sizes = [
        rng.randint(11, 99),
        rng.randint(1, 99) * 10 ** rng.randint(1, 3),
        rng.randint(1, 420) / 10,
        rng.randint(1990, 2035),
    ]
    return [f"{rng.choices(sizes, [3, 2, 2, 1])[0]:g}"]


def other_number(digits: str, rng: random.Random) -> str:
    """Most often one that looks alike: a digit more, less, changed or moved."""
    at = rng.choice([n for n, digit in enumerate(digits) if digit != "."])
    changed = digits[:at] + rng.choice("123456789") + digits[at + 1 :]
    candidates = [
        changed,
        changed,
        digits + "0",
        digits[:-1],
        "1" + digits,
        digits[::-1],
        "0." + digits,
        number(rng)[0],
    ]
    valid = [
        text for text in candidates if re.fullmatch(r"(0|[1-9]\d*)(\.\d+)?", text) and float(text) != float(digits)
    ]
    return rng.choice(valid or ["1" + digits])
