"""Streaming a file through a model: every row comes out, in order, with results or the reason it has none."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from tqdm import tqdm

from qstransformer.data.options import ReadOptions
from qstransformer.data.pairs import pair_columns
from qstransformer.data.table import BadRow, Table
from qstransformer.data.writing import refuse_overwrite, write_table
from qstransformer.runtime.matcher import CHUNK_PAIRS, Matcher

logger = logging.getLogger(__name__)

Results = list[list[Any] | None]  # the added cells for each row; None if a question has no token


def annotate(
    table: Table,
    columns: list[int],
    work: Callable[[list[list[str]]], Results],
    added: dict[str, str],
    destination: str,
    chunk_size: int | None = CHUNK_PAIRS,
) -> None:
    """Give `work` the questions in `columns`, a chunk at a time, and write its cells beside each row.

    The last added column holds the reason for a row without results. Reading and writing overlap with the work.
    """
    width, failed = len(table.header), 0

    def read(cells: list[Any]) -> list[str] | str:
        try:
            return [table.question(cells, column) for column in columns]
        except BadRow as error:
            return str(error)

    def join(rows: list[list[Any]], inputs: list[list[str] | str], results: Results) -> Iterator[list[Any]]:
        nonlocal failed
        remaining = iter(results)
        for cells, given in zip(rows, inputs, strict=True):
            if result := None if isinstance(given, str) else next(remaining):
                yield [*cells, *result, None]
            else:
                failed += 1
                reason = given if isinstance(given, str) else "a question is empty"
                extra = f"; the other cells are {cells[width:]}" if cells[width:] else ""
                yield [*cells[:width], *[None] * (len(added) - 1), reason + extra]

    def annotated() -> Iterator[list[Any]]:
        source, last = (cells for _, cells in table), None
        with ThreadPoolExecutor(1) as pool, tqdm(unit=" rows", unit_scale=True, delay=1) as progress:
            while (rows := list(islice(source, chunk_size))) or last:
                inputs = list(map(read, rows))
                good = [given for given in inputs if not isinstance(given, str)]
                future = pool.submit(lambda some: work(some) if some else [], good)
                if last:
                    yield from join(last[0], last[1], last[2].result())
                    progress.update(len(last[0]))
                last = (rows, inputs, future) if rows else None

    write_table(destination, table.header, added, annotated())
    if failed:
        logger.warning("%s: %d rows have no result. The column %s says why.", table.name, failed, list(added)[-1])


def score_file(matcher: Matcher, source: str, destination: str, options: ReadOptions) -> None:
    refuse_overwrite(source, destination)
    table, shortened = Table(source, options), 0

    def work(pairs: list[list[str]]) -> Results:
        nonlocal shortened
        scores, count = matcher.try_predict(pairs)
        shortened += count
        return [[round(score, 6), score >= matcher.threshold] if score == score else None for score in scores.tolist()]

    added = {"score": "float64", "similar": "bool", "score_error": "string"}
    annotate(table, list(pair_columns(table)), work, added, destination)
    matcher.report_cut(shortened)
