"""Labelled question pairs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qstransformer.data.columns import label_of, text_of
from qstransformer.data.options import ReadOptions
from qstransformer.data.table import BadRow, Table
from qstransformer.errors import InputError


class Pair(NamedTuple):
    first: str
    second: str
    label: float  # 1 if both ask the same thing, 0 if not; a teacher's probability lies between
    category: str = ""


def pair_columns(table: Table) -> tuple[int, int]:
    texts = table.text_columns()
    return table.require("first", texts[:-1]), table.require("second", texts[1:])


def parse_pairs(table: Table) -> list[Pair]:
    first, second = pair_columns(table)
    label = table.require("label", table.label_columns()[-1:])
    categories = table.find_all("category")

    def parse(cells: list[Any]) -> Pair:
        questions = table.question(cells, first), table.question(cells, second)
        if (value := label_of(cells[label])) is None:
            raise BadRow(f"the label is {text_of(cells[label])[:30]!r}, and should be 1 (similar) or 0 (different)")
        return Pair(*questions, value, text_of(cells[categories[0]]) if categories else "")

    return table.parse(parse)


def read_pairs(source: str | Path, options: ReadOptions | None = None) -> list[Pair]:
    return parse_pairs(Table(source, options))


def require_both_labels(pairs: Sequence[Pair], name: str) -> None:
    if len({pair.label for pair in pairs}) < 2:
        raise InputError(
            f"{name} has one class only: every line is labelled {pairs[0].label}. Add pairs of the other class."
        )


def questions_of(pairs: Iterable[Pair]) -> list[str]:
    """The distinct questions, in order of appearance."""
    return list(dict.fromkeys(question for pair in pairs for question in pair[:2]))
