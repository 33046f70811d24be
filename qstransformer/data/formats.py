"""Every supported source as one stream of numbered rows."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from qstransformer.data.delimited import SAMPLE_LINES, delimited_rows
from qstransformer.errors import InputError

MAX_LINE_LENGTH = 4_000_000
MAX_UNPACKED_BYTES = 500_000_000  # for what is not streamed: a workbook's strings, a JSON array
FILE_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls"}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252"]

Row = tuple[int, list[Any]]  # a line number and the cells; number 0 marks column names that come from a schema
IsHeader = Callable[[list[Any]], bool]


def source_rows(source: str, encoding: str | None, is_header: IsHeader, prose: bool) -> Iterator[Row]:
    """Read a file, `-`, a `datasets` folder or a Hub name. `#PART` picks a sheet, a split or a `config/split`."""
    if source == "-" or Path(source).is_fifo():
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "input")
            with open(0 if source == "-" else source, "rb", closefd=source != "-") as pipe, copy.open("wb") as stream:
                shutil.copyfileobj(pipe, stream)
            yield from _file_rows(source, copy, "", encoding, is_header, prose)
        return
    path, part = split_source(source)
    if path.is_file():
        yield from _file_rows(source, path, part, encoding, is_header, prose)
    elif not path.exists() and (path.suffix.lower() in FILE_SUFFIXES or source.startswith(("/", "."))):
        raise InputError(f"{source}: no such file. Check the path.")
    else:
        yield from _dataset_rows(source, path, part)


def split_source(source: str) -> tuple[Path, str]:
    location, mark, part = source.rpartition("#")
    return (Path(location), part) if mark and not Path(source).exists() else (Path(source), "")


def text_lines(name: str, path: Path, encoding: str | None) -> Iterator[str]:
    import chardet

    with path.open("rb") as raw:
        encoding = encoding or chardet.detect(raw.read(200_000), include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text, xlsx or Parquet. Save it as CSV or xlsx, without a password.")
    number = 0
    try:
        with path.open(encoding=encoding) as stream:
            while line := stream.readline(MAX_LINE_LENGTH):
                number += 1
                if len(line) == MAX_LINE_LENGTH and path.suffix.lower() != ".json":
                    raise InputError(f"{name}, line {number}: over the limit of {MAX_LINE_LENGTH:,} characters.")
                yield line.removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{name} can't be read as {encoding} from line {number + 1} on ({error}). "
            "Name its encoding with --encoding, or save it as UTF-8."
        ) from None


def _file_rows(
    name: str, path: Path, sheet: str, encoding: str | None, is_header: IsHeader, prose: bool
) -> Iterator[Row]:
    with path.open("rb") as raw:
        magic = raw.read(4)
    if magic == b"PK\x03\x04":
        return _workbook_rows(name, path, sheet, is_header)
    if magic == b"PAR1":
        return _parquet_rows(name, path)
    start = "".join(line[:200].strip() for line in islice(text_lines(name, path, encoding), 5)).replace(" ", "")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or start.startswith(('{"', "[{", "[[")):
        return _json_rows(name, path, encoding)
    return delimited_rows(name, text_lines(name, path, encoding), is_header, prose)


def _workbook_rows(name: str, path: Path, wanted: str, is_header: IsHeader) -> Iterator[Row]:
    import openpyxl

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some writers state a wrong size
        return enumerate(map(list, sheet.iter_rows(values_only=True)), 1)

    try:
        with path.open("rb") as stream:
            if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{name} unpacks past the limit of {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV.")
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            heads = {sheet.title: [cells for _, cells in islice(rows(sheet), SAMPLE_LINES)] for sheet in book}
            filled = [title for title, head in heads.items() if any(map(any, head))]
            tables = [wanted] if wanted else [title for title in filled if any(map(is_header, heads[title]))] or filled
            if len(tables) > 1 or not set(tables) <= set(heads):
                raise InputError(f"{name} has the sheets {filled}. Pick one, as in '{path.name}#{filled[0]}'.")
            for title in tables:
                yield from rows(book[title])
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{name} is not a readable xlsx workbook ({error}). Save it again as xlsx or CSV.") from None


def _parquet_rows(name: str, path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield from _arrow_rows(file.schema_arrow, file.iter_batches(batch_size=4096))
    except pyarrow.ArrowException as error:
        raise InputError(f"{name} is not a readable Parquet file ({error}).") from None


class TypedName(str):
    """A column name that remembers its Arrow type, so that Parquet in gives the same Parquet out."""

    arrow_type: Any


def _arrow_rows(schema: Any, batches: Iterable[Any]) -> Iterator[Row]:
    names = [TypedName(name) for name in schema.names]
    for name, arrow_type in zip(names, schema.types, strict=True):
        name.arrow_type = arrow_type
    yield 0, names
    records = (cells for batch in batches for cells in zip(*(c.to_pylist() for c in batch.columns), strict=True))
    yield from enumerate(map(list, records), 1)


def _dataset_rows(name: str, path: Path, part: str) -> Iterator[Row]:
    import datasets

    config, _, split = part.rpartition("/")
    try:
        if (path / "state.json").exists() or (path / "dataset_dict.json").exists():
            data = datasets.load_from_disk(path)
        else:
            data = datasets.load_dataset(path.as_posix(), config or None)
    except Exception as error:  # the loaders share no base class
        raise InputError(f"{name} is not a file, and `datasets` can't load it: {error}") from None
    if isinstance(data, dict):
        if split not in data and (split or len(data) > 1):
            raise InputError(f"{name} has the splits {list(data)}. Pick one, as in '{path}#{next(iter(data))}'.")
        data = data[split or next(iter(data))]
    return _arrow_rows(data.features.arrow_schema, data.with_format("arrow").iter(4096))


def _json_rows(name: str, path: Path, encoding: str | None) -> Iterator[Row]:
    def parse(text: str, first_line: int) -> Any:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from None

    def line_records() -> Iterator[tuple[int, Any]]:
        lines = enumerate(text_lines(name, path, encoding), 1)
        return ((number, parse(line.strip(), number)) for number, line in lines if line.strip())

    try:
        one_a_line = len(list(islice(line_records(), 2))) == 2
    except InputError:
        is_array = next(text_lines(name, path, encoding)).strip() == "["
        one_a_line = path.suffix.lower() in (".jsonl", ".ndjson") and not is_array
    if not one_a_line and path.stat().st_size > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_UNPACKED_BYTES // 10**6} MB for JSON. Use JSON Lines.")
    items = [] if one_a_line else _items(parse("".join(text_lines(name, path, encoding)).rstrip() or "[]", 1))
    records = line_records if one_a_line else lambda: enumerate(items, 1)

    keys = list(dict.fromkeys(key for _, record in records() if isinstance(record, dict) for key in record))
    if keys:
        yield 0, keys
    for number, record in records():
        if isinstance(record, dict):
            yield number, [record.get(key) for key in keys]
        else:
            yield number, record if isinstance(record, list) else [record]


def _items(document: Any) -> list[Any]:
    """The records of an array, of an object around one array of objects, or of a lone record."""
    if isinstance(document, dict):
        arrays = [value for value in document.values() if value and isinstance(value, list)]
        return arrays[0] if len(arrays) == 1 and isinstance(arrays[0][0], dict) else [document]
    return document if isinstance(document, list) else [document]
