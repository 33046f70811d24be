"""The one reader behind every command: it finds the header, the columns and the data rows."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from qstransformer.data.columns import fold_name, label_of, role_of, text_of
from qstransformer.data.delimited import SAMPLE_LINES
from qstransformer.data.formats import Row, source_rows
from qstransformer.data.options import ReadOptions
from qstransformer.errors import MAX_FIELD_LENGTH, InputError

logger = logging.getLogger(__name__)


def _visible(text: str) -> bool:
    return any(character.isprintable() and not character.isspace() for character in text)


class BadRow(Exception):
    """Why one row can't be used. `Table.parse` adds the place."""


class Table:
    """A header and a one-pass stream of data rows. `single` says that a line may be one whole question."""

    def __init__(self, source: str | Path, options: ReadOptions | None = None, single: bool = False) -> None:
        self.options = options or ReadOptions()
        self.name = "standard input" if source == "-" else str(source)
        self.left_out = 0  # titles and blank rows
        self._flagged = {fold_name(name) for name in self.options.columns().values() if not name.isdigit()}
        prose = single and Path(source).suffix.lower() != ".csv" and not self.options.columns()
        rows = self._filled(source_rows(str(source), self.options.encoding, self._is_header, prose))
        head = list(islice(rows, SAMPLE_LINES))

        start, self.has_header = self._find_start(head)
        self.left_out += start
        self.sample = head[start + self.has_header :]
        if not self.sample:
            raise InputError(f"{self.name} is empty: it has no data rows.")
        widths = [len(cells) for _, cells in self.sample]
        width = max(set(widths), key=widths.count)
        self.header: list[Any] = head[start][1] if self.has_header else [f"column{n + 1}" for n in range(width)]
        self._rows = chain(self.sample, rows)

    def _filled(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if any(map(text_of, row[1])):
                yield row
            else:
                self.left_out += 1

    def _is_header(self, cells: list[Any]) -> bool:
        return any(role_of(cell) or fold_name(cell) in self._flagged for cell in cells)

    def _find_start(self, head: list[Row]) -> tuple[int, bool]:
        """How many title rows there are, and whether a header follows them."""
        if not head or head[0][0] == 0:
            return 0, bool(head)
        filled = [sum(bool(text_of(cell)) for cell in cells) for _, cells in head]
        known = [sum(self._is_header([cell]) for cell in cells) for _, cells in head[:20]]
        best = known.index(max(known))
        # One usual name could be a question that reads "text". It is a header only under rows narrower than the table.
        under_titles = all(count < max(filled) for count in filled[:best]) or (max(filled) == 1 and best < 4)
        if known[best] > 1 or (known[best] and under_titles):
            return best, True
        if 2 * filled.count(1) >= len(head):
            return 0, False
        return next(n for n, count in enumerate(filled) if count > 1), False

    def __iter__(self) -> Iterator[Row]:
        """Yield the data rows, each at least as wide as the header."""
        width = len(self.header)
        for number, cells in self._rows:
            if len(cells) != width and not any(map(text_of, cells[width:])):
                cells = cells[:width] + [None] * (width - len(cells))
            yield number, cells
        if self.left_out:
            logger.info("%s: left out %d title or blank rows.", self.name, self.left_out)

    def parse[Parsed](self, parse_row: Callable[[list[Any]], Parsed]) -> list[Parsed]:
        """Parse every row. A bad one stops the reading, or is skipped and counted if the user asked for that."""
        parsed, skipped = [], []
        for number, cells in self:
            try:
                parsed.append(parse_row(cells))
            except BadRow as error:
                skipped.append(f"line {number}: {error}")
                if not self.options.skip_bad_rows:
                    raise InputError(f"{self.name}, {skipped[0]}. Mend the row, or pass --skip_bad_rows.") from None
        if not parsed:
            raise InputError(f"{self.name} has no usable row ({skipped[0]}).")
        if skipped:
            logger.warning("%s: skipped %d bad rows, the first at %s.", self.name, len(skipped), skipped[0])
        return parsed

    def question(self, cells: list[Any], column: int) -> str:
        """The checked question in one cell of a row."""
        self.check_width(cells)
        text = text_of(cells[column])
        if not (text.isprintable() and text or _visible(text)):
            raise BadRow(f"the question in column {text_of(self.header[column])!r} is empty")
        if len(text) > MAX_FIELD_LENGTH:
            raise BadRow(f"a question is over the limit of {MAX_FIELD_LENGTH:,} characters")
        if isinstance(cells[column], list | dict):
            raise BadRow(f"column {text_of(self.header[column])!r} holds a list or an object, not a question")
        return text

    def check_width(self, cells: list[Any]) -> None:
        if len(cells) > len(self.header):
            raise BadRow(
                f"it has {len(cells)} cells for {len(self.header)} columns (quote text that holds the delimiter)"
            )

    def find_all(self, role: str) -> list[int]:
        """The columns that a flag names for this role, or else those with a usual name for it."""
        flags = self.options.columns()
        if role in flags:
            return self._named(flags[role])
        taken = {column for name in flags.values() for column in self._named(name)}
        return [n for n, name in enumerate(self.header) if role_of(name) == role and n not in taken]

    def _named(self, flag: str) -> list[int]:
        found = [n for n, name in enumerate(self.header) if text_of(name) == flag]
        if not found and flag.isdigit() and 0 < int(flag) <= len(self.header):
            return [int(flag) - 1]
        found = found or [n for n, name in enumerate(self.header) if fold_name(name) == fold_name(flag)]
        if not found:
            raise InputError(f"{self.name} has no column {flag!r}. Its columns are {self.header}.")
        return found

    def find(self, role: str) -> int | None:
        found = self.find_all(role)
        if len(found) > 1:
            names = [self.header[column] for column in found]
            raise InputError(f"{self.name}: each of {names} could be the {role} column. Pick with --{role}_column.")
        return found[0] if found else None

    def require(self, role: str, guess: list[int]) -> int:
        """The column for a role. Without a header, `guess` is used if it holds exactly one candidate."""
        if (found := self.find(role)) is not None:
            return found
        if not self.has_header and len(guess) == 1:
            return guess[0]
        first_row = self.header if self.has_header else self.sample[0][1]
        raise InputError(
            f"{self.name}, line {max(self.sample[0][0] - self.has_header, 1)}: the {role} column is missing or unclear "
            f"in {[text_of(cell)[:30] for cell in first_row[:12]]}. Add it, or give its name with --{role}_column."
        )

    def text_columns(self) -> list[int]:
        """The columns that hold mostly words, as opposed to numbers and labels."""
        return self._columns_of(lambda text: bool(re.search(r"[^\W\d]", text)) and label_of(text) is None)

    def label_columns(self) -> list[int]:
        return self._columns_of(lambda text: label_of(text) is not None or text == "-1")

    def _columns_of(self, fits: Callable[[str], bool]) -> list[int]:
        def share(column: int) -> float:
            return sum(fits(text_of(cells[column])) for _, cells in self.sample if column < len(cells)) / len(
                self.sample
            )

        return [column for column in range(len(self.header)) if share(column) >= 0.5]
