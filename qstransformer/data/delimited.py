"""Rows of CSV, TSV and plain text."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, tee

from qstransformer.data.columns import label_of
from qstransformer.errors import MAX_FIELD_LENGTH, InputError

SAMPLE_LINES = 200


def delimited_rows(
    name: str, lines: Iterator[str], is_header: Callable[[list[str]], bool], prose: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, cells). `prose` says that commas may be punctuation, unless a header shows otherwise."""
    sample = list(islice(lines, SAMPLE_LINES))
    if sample and sample[0].strip() in ("sep=,", "sep=;", "sep="):  # Excel's hint
        sample[0] = ""
    return _split(name, chain(sample, lines), _choose_delimiter(name, sample, is_header, prose))


def _choose_delimiter(name: str, sample: list[str], is_header: Callable[[list[str]], bool], prose: bool) -> str:
    readings = {mark: [cells for _, cells in _split(name, sample, mark) if any(cells)] for mark in "\t,;|"}
    # The reading that shows the most usual column names in one row.
    names = {
        mark: max((sum(is_header([cell]) for cell in cells) for cells in rows[:20] if len(cells) > 1), default=0)
        for mark, rows in readings.items()
    }
    if any(names.values()):
        return max(names, key=names.__getitem__)
    if prose or any(is_header(cells) for cells in readings["\t"][:5]):
        return "\t"

    def regularity(mark: str) -> float:
        widths = Counter(len(cells) for cells in readings[mark] if len(cells) > 1)
        return max(widths.values(), default=0) / max(len(readings[mark]), 1)

    # Questions hold commas far more often than tabs or semicolons, so the comma is tried last.
    return next((mark for mark in "\t;|," if regularity(mark) > 0.5), "\t")


def _split(name: str, lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    remaining, number, width = iter(lines), 0, 0
    while (line := next(remaining, None)) is not None:
        number += 1
        cells, span = line.rstrip("\r\n").split(delimiter), 1
        if '"' in line:
            remaining, ahead = tee(remaining)
            reader = csv.reader(chain([line], ahead), delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                quoted = next(reader)
            except csv.Error:
                pass  # a stray quote, which is part of the text
            else:
                if not _swallows_cells(quoted, len(cells), width, delimiter):
                    cells, span = quoted, reader.line_num
                    list(islice(remaining, span - 1))
            del reader, ahead  # or tee would keep every later line for them
        if len(line) > MAX_FIELD_LENGTH and max(map(len, cells)) > MAX_FIELD_LENGTH:
            raise InputError(f"{name}, line {number}: a field is over the limit of {MAX_FIELD_LENGTH:,} characters.")
        yield number, cells
        number += span - 1
        width = len(cells) if len(cells) > 1 else width


def _swallows_cells(quoted: list[str], plain_width: int, table_width: int, delimiter: str) -> bool:
    """Whether two stray quotes have paired up, across cells, in a line that is a whole row as it stands."""
    if plain_width < max(table_width, 2):
        return False
    if delimiter == "\t":
        return any("\t" in cell for cell in quoted) and (plain_width == table_width or not table_width)
    return plain_width == table_width and any(
        "\n" in cell
        and cell.count(delimiter) == cell.count("\n") * (table_width - 1)
        and any(label_of(piece) is not None for piece in cell.replace("\n", delimiter).split(delimiter))
        for cell in quoted[:-1]
    )
