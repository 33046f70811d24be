"""Streaming a table, with added columns, into the format that a file name asks for."""

import csv
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from qstransformer.data.atomic import staged
from qstransformer.data.columns import text_of
from qstransformer.data.formats import split_source
from qstransformer.errors import InputError

Columns = list[tuple[str, str | Any | None]]  # a name and an Arrow type or its alias; None for text
Rows = Iterable[Sequence[Any]]

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+][\d.,]*([eE][-+]?\d+)?%?")
_SHEET_ROWS, _CELL_LENGTH = 1_048_576, 32_767


def refuse_overwrite(source: str, destination: str) -> None:
    path = split_source(source)[0]
    if Path(destination).exists():
        identity = os.fstat(sys.stdin.fileno()) if source == "-" else path.stat() if path.exists() else None
        if identity and os.path.samestat(identity, os.stat(destination)):
            raise InputError(f"{destination} is the input. Choose another name for the output.")


def write_table(destination: str, header: list[Any], added: dict[str, str], rows: Rows) -> None:
    """Write the user's columns and the `added` ones (name: Arrow type alias). `-` is CSV on standard output."""
    columns: Columns = [(text_of(name), getattr(name, "arrow_type", None)) for name in header]
    names = _distinct([name for name, _ in columns] + list(added))
    columns += zip(names[len(header) :], added.values(), strict=True)
    if destination == "-":
        _write_delimited(sys.stdout, columns, rows, ",")
        return
    suffix = Path(destination).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"{destination}: the name should end in one of {', '.join(_WRITERS)}.")
    with staged(destination) as draft:
        _WRITERS[suffix](draft, columns, rows)


def _distinct(names: Iterable[str]) -> list[str]:
    seen: list[str] = []
    for name in names:
        candidates = (name if n == 1 else f"{name}_{n}" for n in range(1, len(seen) + 2))
        seen.append(next(candidate for candidate in candidates if candidate not in seen))
    return seen


def _text(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict | bool) else str(cell)


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str):
        return f"'{cell}" if cell.startswith(_FORMULA_START) and not _NUMBER.fullmatch(cell) else cell
    return cell if cell is None or isinstance(cell, float) else _text(cell)


def _write_delimited(stream: TextIO, columns: Columns, rows: Rows, delimiter: str) -> None:
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerow(_inert(name) for name, _ in columns)
    writer.writerows(map(_inert, row) for row in rows)


def _delimited_writer(delimiter: str) -> Callable[[Path, Columns, Rows], None]:
    def write(path: Path, columns: Columns, rows: Rows) -> None:
        with path.open("w", encoding="utf-8-sig", newline="") as stream:  # Excel needs the BOM to see UTF-8
            _write_delimited(stream, columns, rows, delimiter)

    return write


def _json_records(columns: Columns, rows: Rows) -> Iterator[str]:
    names = _distinct(name for name, _ in columns)
    return (json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False, default=str) for row in rows)


def _write_json_lines(path: Path, columns: Columns, rows: Rows) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(f"{record}\n" for record in _json_records(columns, rows))


def _write_json(path: Path, columns: Columns, rows: Rows) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("[")
        stream.writelines(f"{',' if n else ''}\n{record}" for n, record in enumerate(_json_records(columns, rows)))
        stream.write("\n]\n")


def _write_parquet(path: Path, columns: Columns, rows: Rows) -> None:
    import pyarrow
    import pyarrow.parquet

    names, types = _distinct(name for name, _ in columns), [kind for _, kind in columns]
    schema = pyarrow.schema([(name, kind or "string") for name, kind in zip(names, types, strict=True)])
    remaining = iter(rows)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while chunk := list(islice(remaining, 32_768)):
            arrays = [
                list(cells) if kind else [None if cell is None else _text(cell) for cell in cells]
                for cells, kind in zip(zip(*chunk, strict=True), types, strict=True)
            ]
            writer.write_table(pyarrow.table(arrays, schema=schema))


def _write_workbook(path: Path, columns: Columns, rows: Rows) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": path.parent, "nan_inf_to_errors": True}
    try:
        with xlsxwriter.Workbook(path, options) as book:
            sheet = book.add_worksheet()
            for column, (name, _) in enumerate(columns):
                sheet.write_string(0, column, name)
            for number, row in enumerate(rows, 1):
                for column, cell in enumerate(row):
                    if number >= _SHEET_ROWS or len(_text(cell)) > _CELL_LENGTH:
                        raise InputError(
                            f"{path.name}, row {number + 1}: xlsx holds {_SHEET_ROWS:,} rows, and {_CELL_LENGTH:,} "
                            "characters a cell. Write CSV or Parquet instead."
                        )
                    if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
                        sheet.write(number, column, cell)
                    elif cell is not None:
                        sheet.write_string(number, column, _text(cell))
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from None


_WRITERS = {
    ".csv": _delimited_writer(","),
    ".tsv": _delimited_writer("\t"),
    ".txt": _delimited_writer("\t"),
    ".json": _write_json,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
