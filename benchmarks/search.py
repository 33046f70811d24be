"""Search and dedupe beside TF-IDF and MiniLM, for quality: `python -m benchmarks.search DATA`."""

import random
from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

import bm25s
import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import AgglomerativeClustering

from benchmarks.measuring import parser, show
from benchmarks.peers import MiniLmVectors, TfIdfVectors
from qstransformer import Matcher, QuestionIndex
from qstransformer.data.pairs import Pair, questions_of, read_pairs
from qstransformer.runtime.dedupe import dedupe
from qstransformer.runtime.index import CANDIDATES, DEFAULT_THRESHOLD
from qstransformer.runtime.retrieval import Retriever
from qstransformer.training.examples import paraphrase_groups

PEERS: dict[str, Any] = {"TF-IDF": TfIdfVectors, "MiniLM": MiniLmVectors}


def task(pairs: Sequence[Pair]) -> tuple[list[str], dict[str, set[str]]]:
    """The bank, and each query's right answers."""
    bank = dict.fromkeys([pair.first for pair in pairs] + [pair.second for pair in pairs if not pair.label])
    answers: dict[str, set[str]] = {}
    for pair in pairs:
        if pair.label and pair.second not in bank:
            answers.setdefault(pair.second, set()).add(pair.first)
    return list(bank), answers


def top_hits(bank: list[str], answers: dict[str, set[str]], matcher: Matcher) -> dict[str, tuple[NDArray, NDArray]]:
    """For each system, whether each query's best hit is right, and that hit's score."""
    hits = QuestionIndex.build(bank, matcher).search_many(answers, top_k=1, threshold=0)
    best = {"qstransformer": [(found[0].question, found[0].score) if found else ("", 0.0) for found in hits]}
    for name, peer in PEERS.items():
        best[name] = [(bank[row.argmax()], row.max()) for row in peer(bank).cosines(list(answers))]
    return {
        name: (
            np.array([q in right for (q, _), right in zip(top, answers.values(), strict=True)]),
            np.array([s for _, s in top]),
        )
        for name, top in best.items()
    }


def recalls(bank: list[str], answers: dict[str, set[str]], matcher: Matcher) -> dict[str, float]:
    def grams(texts: Sequence[str]) -> list[list[str]]:
        return [[*text, *map(str.__add__, text, text[1:])] for text in map(matcher.normalize, texts)]

    queries, bm25 = list(answers), bm25s.BM25()
    bm25.index(grams(bank), show_progress=False)
    found = {
        "TF-IDF with sparse_dot_topn": [n for n, _ in Retriever(bank, matcher.normalize).search(queries, CANDIDATES)],
        "BM25 with bm25s": bm25.retrieve(grams(queries), k=CANDIDATES, show_progress=False).documents,
        "MiniLM": np.argsort(-MiniLmVectors(bank).cosines(queries))[:, :CANDIDATES],
    }
    return {
        name: float(
            np.mean([any(bank[n] in right for n in row) for row, right in zip(rows, answers.values(), strict=True)])
        )
        for name, rows in found.items()
    }


def pairwise_f1(truth: Sequence[int], found: Sequence[int]) -> float:
    def links(groups: Sequence[int]) -> set[tuple[int, int]]:
        members: dict[int, list[int]] = {}
        for n, group in enumerate(groups):
            members.setdefault(group, []).append(n)
        return {link for group in members.values() for link in combinations(group, 2)}

    return 2 * len(links(truth) & links(found)) / (len(links(truth)) + len(links(found)))


def dedupe_scores(pairs: Sequence[Pair], matcher: Matcher) -> dict[str, float]:
    """Each peer gets the linkage and the distance that suit these very pairs best. Ours is at its defaults."""
    questions, truth = questions_of(pairs), list(paraphrase_groups(pairs).values())
    scores = {"qstransformer": pairwise_f1(truth, dedupe(questions, matcher))}
    for name, peer in PEERS.items():
        distances = 1 - peer(questions).cosines(questions)
        limits = [0.04, 0.06, 0.08, 0.1, 0.12, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
        clusterings = (
            AgglomerativeClustering(None, metric="precomputed", linkage=linkage, distance_threshold=limit)
            for linkage, limit in product(("average", "complete"), limits)
        )
        scores[name] = max(pairwise_f1(truth, clustering.fit_predict(distances)) for clustering in clusterings)
    return scores


def main() -> None:
    flags = parser(__doc__).parse_args()
    matcher, pairs = Matcher.from_pretrained(flags.model), read_pairs(flags.data / "tianchi/dev.csv")
    bank, answers = task(pairs)
    print(f"{len(answers)} queries, a bank of {len(bank)}\n")
    show(
        ["candidates", f"recall at {CANDIDATES}"], ([n, f"{r:.1%}"] for n, r in recalls(bank, answers, matcher).items())
    )

    whole = top_hits(bank, answers, matcher)
    firsts = list(dict.fromkeys(pair.first for pair in pairs))
    removed = set(random.Random(0).sample(firsts, len(firsts) // 2))
    half = top_hits([question for question in bank if question not in removed], answers, matcher)
    answered = int((half["qstransformer"][1] >= DEFAULT_THRESHOLD).sum())
    f1 = dedupe_scores(pairs, matcher)
    show(
        ["system", "top-1 right", "misses", f"wrong of {answered} answers, half removed", "dedupe F1"],
        (
            [
                name,
                f"{hit.mean():.1%}",
                (~hit).sum(),
                (~half[name][0][np.argsort(-half[name][1])[:answered]]).sum(),
                f"{f1[name]:.3f}",
            ]
            for name, (right, scores) in whole.items()
            for hit in [right & (scores >= (0 if name in PEERS else DEFAULT_THRESHOLD))]
        ),
    )
    strangers = [pair.first for pair in read_pairs(flags.data / "afqmc/dev.txt")]
    share = np.mean([bool(hits) for hits in QuestionIndex.build(bank, matcher).search_many(strangers, top_k=1)])
    print(f"AFQMC questions that get an answer: {share:.2%}")


if __name__ == "__main__":
    main()
