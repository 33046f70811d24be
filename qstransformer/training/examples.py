"""From the user's files to checked training, validation and test pairs."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from qstransformer.data.faq import Entry, is_faq, parse_faq
from qstransformer.data.options import ReadOptions
from qstransformer.data.pairs import Pair, parse_pairs, questions_of, require_both_labels
from qstransformer.data.splits import describe_overlap, split_by_group, split_faq
from qstransformer.data.table import Table
from qstransformer.errors import InputError
from qstransformer.runtime.retrieval import Retriever
from qstransformer.training.arguments import RunArguments
from text_qst import build_backend

logger = logging.getLogger(__name__)

POSITIVES, HARD_NEGATIVES = 2, 3  # for each wording in an FAQ


@dataclass
class Examples:
    train: list[Pair] = field(default_factory=list)
    validation: list[Pair] = field(default_factory=list)
    test: list[Pair] = field(default_factory=list)
    related: list[Pair] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)  # of each wording that came from an FAQ

    def may_pair(self, first: str, second: str) -> bool:
        """False for two FAQ entries that share an answer, which are neither surely the same nor different."""
        one, other = self.entries.get(first), self.entries.get(second)
        return one is None or other is None or one is other or one.meaning != other.meaning


def load_examples(run: RunArguments, options: ReadOptions, seed: int) -> Examples:
    examples = Examples()

    def read(source: str, hold_out: bool = False) -> list[Pair]:
        table = Table(source, options)
        if is_faq(table):
            entries = parse_faq(table)
            examples.entries |= {text: entry for entry in entries for text in entry.wordings}
            pairs, held_out = _split_faq_pairs(entries) if hold_out else (faq_pairs(entries), [])
            if len({pair.label for pair in pairs}) < 2:
                raise InputError(f"{table.name}: training needs entries with other phrasings, and different answers.")
            examples.validation += held_out
            return pairs
        pairs = parse_pairs(table)
        labelled.update(pairs)
        return pairs

    labelled: set[Pair] = set()
    pairs = [pair for source in run.train_file for pair in read(source, hold_out=not run.validation_file)]
    require_both_labels(pairs, " with ".join(run.train_file))
    examples.train = pairs
    if run.validation_file:
        examples.validation = read(run.validation_file)
        require_both_labels(examples.validation, run.validation_file)
    elif labelled:
        kept, held_out = split_by_group([pair for pair in pairs if pair in labelled], run.validation_share, seed)
        examples.train = kept + [pair for pair in pairs if pair not in labelled]
        examples.validation += held_out
    examples.test = read(run.test_file) if run.test_file else []
    examples.related = [pair for source in run.related_file or [] for pair in read(source)]

    for source, given in ((run.validation_file, examples.validation), (run.test_file, examples.test)):
        if source and (overlap := describe_overlap(examples.train, given)):
            logger.warning("%s overlaps the training data in %s, which can flatter its results.", source, overlap)
    logger.info("Read %d pairs to train on and %d to validate.", len(examples.train), len(examples.validation))
    return examples


@cache
def normalizer() -> Callable[[str], str]:
    return build_backend([]).normalizer.normalize_str


def faq_pairs(entries: Sequence[Entry]) -> list[Pair]:
    """Each wording with a few of its own entry's, and with the nearest that have another answer."""
    texts = [text for entry in entries for text in entry.wordings]
    owners = [entry for entry in entries for _ in entry.wordings]
    meanings: dict[str, set[str]] = {}  # one wording may stand under several entries
    for text, owner in zip(texts, owners, strict=True):
        meanings.setdefault(text, set()).add(owner.meaning)
    pairs = [
        Pair(text, other, 1)
        for wordings in (entry.wordings for entry in entries)
        for n, text in enumerate(wordings)
        for other in dict.fromkeys([*wordings[:1], *wordings[max(n - POSITIVES, 0) : n]] if n else [])
    ]
    for n, nearest in enumerate(Retriever(texts, normalizer()).neighbours(8 * HARD_NEGATIVES)):
        candidates = dict.fromkeys(texts[m] for m in [*nearest, (n + len(texts) // 2) % len(texts)])
        others = [other for other in candidates if meanings[other].isdisjoint(meanings[texts[n]])]
        pairs += [Pair(texts[n], other, 0) for other in others[:HARD_NEGATIVES]]
    return pairs


def _split_faq_pairs(entries: list[Entry]) -> tuple[list[Pair], list[Pair]]:
    split = split_faq(entries)
    train = faq_pairs(split.kept)
    known = {text for entry in split.kept for text in entry.wordings}
    turned = (Pair(p.second, p.first, p.label) if p.first in known else p for p in faq_pairs(entries))
    return train, [pair for pair in turned if pair.first not in known]


def paraphrase_groups(pairs: Sequence[Pair]) -> dict[str, int]:
    """A number for each question, shared by those that similar pairs connect."""
    numbers = {question: n for n, question in enumerate(questions_of(pairs))}
    links = np.array([(numbers[p.first], numbers[p.second]) for p in pairs if p.label], int).reshape(-1, 2)
    graph = coo_matrix((np.ones(len(links)), links.T), shape=(len(numbers), len(numbers)))
    return dict(zip(numbers, connected_components(graph, directed=False)[1].tolist(), strict=True))
