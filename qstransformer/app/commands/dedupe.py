"""`qst dedupe`."""

import logging
from argparse import Namespace

from qstransformer.app.bulk import Results, annotate
from qstransformer.app.commands import load_matcher
from qstransformer.data.faq import question_column
from qstransformer.data.table import Table
from qstransformer.data.writing import refuse_overwrite
from qstransformer.runtime.dedupe import dedupe

logger = logging.getLogger(__name__)


def run(flags: Namespace) -> None:
    refuse_overwrite(flags.file, flags.output)
    table, matcher = Table(flags.file, flags.options, single=True), load_matcher(flags)

    def work(rows: list[list[str]]) -> Results:
        questions = [question for [question] in rows]
        representatives = dedupe(questions, matcher, flags.threshold)
        groups = {first: number for number, first in enumerate(dict.fromkeys(representatives), 1)}
        logger.info("%d questions fall into %d groups.", len(questions), len(groups))
        return [[groups[first], questions[first], first == n] for n, first in enumerate(representatives)]

    added = {"group": "int64", "representative": "string", "is_representative": "bool", "dedupe_error": "string"}
    annotate(table, [question_column(table)], work, added, flags.output, chunk_size=None)
