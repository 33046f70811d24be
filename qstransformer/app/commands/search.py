"""`qst search`."""

import json
from argparse import Namespace

from qstransformer.app.bulk import Results, annotate
from qstransformer.app.commands import load_matcher
from qstransformer.data.faq import question_column
from qstransformer.data.table import Table
from qstransformer.data.writing import refuse_overwrite
from qstransformer.errors import InputError
from qstransformer.runtime.index import QuestionIndex


def load_index(flags: Namespace) -> QuestionIndex:
    index = QuestionIndex.load(flags.index, load_matcher(flags) if flags.model else None)
    index.matcher.threads = flags.threads
    return index


def run(flags: Namespace) -> None:
    if (flags.question is None) == (flags.input is None) or (flags.output != "-" and not flags.input):
        raise InputError("Give one question, or a file of questions with --input.")
    if flags.input and flags.json:
        raise InputError("--json is for one question. For a file, give --output a name that ends in .json or .jsonl.")
    index = load_index(flags)
    if flags.threshold is not None:
        index.threshold = flags.threshold
    if flags.input:
        _search_file(index, flags)
        return
    hits = index.search(flags.question, flags.top_k)
    if flags.json:
        print(json.dumps([hit._asdict() for hit in hits], ensure_ascii=False))
    else:
        print("\n\n".join(f"{h.score:.4f}  [{h.id}] {h.question}\n{h.answer}".strip() for h in hits) or "No match.")


def _search_file(index: QuestionIndex, flags: Namespace) -> None:
    """Each row gets its best entry."""
    refuse_overwrite(flags.input, flags.output)
    table = Table(flags.input, flags.options, single=True)

    def work(rows: list[list[str]]) -> Results:
        return [
            [True, str(hits[0].id), hits[0].question, hits[0].answer, round(hits[0].score, 6)]
            if hits
            else [False, None, None, None, None]
            for hits in index.search_many((question for [question] in rows), top_k=1)
        ]

    texts = dict.fromkeys(["match_id", "match_question", "match_answer"], "string")
    added = {"matched": "bool", **texts, "score": "float64", "search_error": "string"}
    annotate(table, [question_column(table)], work, added, flags.output, chunk_size=512)
