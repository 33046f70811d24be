"""FAQ entries, and plain lists of questions."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qstransformer.data.columns import text_of
from qstransformer.data.options import ReadOptions
from qstransformer.data.table import BadRow, Table


@dataclass
class Entry:
    """A standard question, its answer and its other phrasings. An index numbers the entries that have no id."""

    question: str
    answer: str = ""
    phrasings: list[str] = field(default_factory=list)
    id: str | int | None = None

    @property
    def wordings(self) -> list[str]:
        return list(dict.fromkeys([self.question, *self.phrasings]))

    @property
    def meaning(self) -> str:
        """Entries that share an answer are not wrong answers for one another."""
        return self.answer or self.question


def is_faq(table: Table) -> bool:
    return bool(table.find_all("question")) and not table.find_all("first")


def question_column(table: Table) -> int:
    return table.require("question", table.text_columns() or [0])


def parse_faq(table: Table) -> list[Entry]:
    """Phrasings may stand in repeated columns, in one multi-line cell, or in rows under a merged cell."""
    texts = table.text_columns()
    question = table.require("question", texts[:1] if len(texts) == 2 else texts)
    answer, identity = table.find("answer"), table.find("id")
    if answer is None and not table.has_header and texts[1:] and texts == [question, texts[1]]:
        answer = texts[1]
    phrasings = table.find_all("phrasings")
    for column, name in enumerate(table.header):  # a header cell merged across columns
        if not text_of(name) and column - 1 in phrasings:
            phrasings.append(column)
    entries: dict[str, Entry] = {}
    by_id: dict[str, Entry] = {}
    above: Entry | None = None

    def parse(cells: list[Any]) -> None:
        nonlocal above
        entry, above = above, None
        table.check_width(cells)
        reply, given_id = ("" if column is None else text_of(cells[column]) for column in (answer, identity))
        others = [line for column in phrasings for line in _lines(cells[column])]
        if text_of(cells[question]) or entry is None or not others:
            text = table.question(cells, question)
            # Without an id column the id follows the question, so that it survives sorting and edits of other rows.
            entry_id = given_id or hashlib.sha256(text.encode()).hexdigest()[:12]
            entry = entries.get(text) or Entry(text, reply, id=entry_id)
            if by_id.setdefault(entry_id, entry) is not entry:
                raise BadRow(f"the id {entry_id!r} already belongs to {by_id[entry_id].question!r}")
        if reply and entry.answer and reply != entry.answer:
            raise BadRow(f"{entry.question!r} already has another answer")
        entry.answer = entry.answer or reply
        entry.phrasings += others
        above = entries[entry.question] = entry

    table.parse(parse)
    return list(entries.values())


def _lines(cell: Any) -> list[str]:
    parts = cell if isinstance(cell, list) else text_of(cell).splitlines()
    return [text for text in map(text_of, parts) if text]


def read_faq(source: str | Path, options: ReadOptions | None = None) -> list[Entry]:
    return parse_faq(Table(source, options, single=True))
