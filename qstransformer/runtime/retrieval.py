"""Lexical candidates: the nearest questions by TF-IDF of character 1- and 2-grams."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

POSTINGS_PER_NEIGHBOUR_QUERY = 3000
COSINE_WEIGHT, NEUTRAL_COSINE = 3.0, 0.5
_CHUNK = 4096


def match_scores(scores: NDArray[np.float32], cosines: NDArray[np.float32]) -> NDArray[np.float64]:
    """The model's scores for a query's candidates, moved by how much of its wording each one shares."""
    return expit(logit(scores.astype(float).clip(1e-7, 1 - 1e-7)) + COSINE_WEIGHT * (cosines - NEUTRAL_COSINE))


class Retriever:
    """`normalize` is a tokenizer's normaliser, so that retrieval and model see the same text."""

    def __init__(self, questions: Sequence[str], normalize: Callable[[str], str]) -> None:
        def prepare(text: str) -> str:
            text = normalize(text[:1000])
            return re.sub(r"[\W_]+", "", text) or text

        self._vectorizer = TfidfVectorizer(
            analyzer="char", ngram_range=(1, 2), preprocessor=prepare, sublinear_tf=True, dtype=np.float32
        )
        self._vectors = self._vectorizer.fit_transform(questions)
        self._postings = self._vectors.T.tocsr()

    def search(self, queries: Sequence[str], count: int) -> list[tuple[NDArray[np.int32], NDArray[np.float32]]]:
        """For each query, the numbers and the cosines of its nearest questions, best first."""
        found = sp_matmul_topn(self._vectorizer.transform(queries), self._postings, top_n=count, sort=True)
        return list(zip(*(np.split(part, found.indptr[1:-1]) for part in (found.indices, found.data)), strict=True))

    def neighbours(self, count: int) -> list[list[int]]:
        """Each question's nearest others, in time linear in their number.

        A question is looked up by its rarest terms alone, and what they find is ordered by the whole cosine.
        """
        frequencies = np.diff(self._postings.indptr)
        nearest = []
        for start in range(0, self._vectors.shape[0], _CHUNK):
            vectors = self._vectors[start : start + _CHUNK]
            found = sp_matmul_topn(_rarest_terms(vectors, frequencies), self._postings, top_n=4 * count + 1).tocoo()
            cosines = np.asarray(vectors[found.row].multiply(self._vectors[found.col]).sum(1)).ravel()
            others = found.col[np.lexsort((found.col, -cosines, found.row))]
            ends = np.bincount(found.row, minlength=vectors.shape[0]).cumsum()[:-1]
            nearest += [row[row != n][:count].tolist() for n, row in enumerate(np.split(others, ends), start)]
        return nearest


def _rarest_terms(vectors: sparse.csr_matrix, frequencies: NDArray[np.int32]) -> sparse.csr_matrix:
    """Each row cut to the rarest shared terms that fit the postings budget, and at least to one."""
    terms = vectors.tocoo()
    shared = np.flatnonzero(frequencies[terms.col] > 1)
    order = shared[np.lexsort((frequencies[terms.col[shared]], terms.row[shared]))]
    rows, costs = terms.row[order], frequencies[terms.col[order]].astype(np.int64)
    spent = costs.cumsum() - costs
    kept = order[spent - spent[np.searchsorted(rows, rows)] < POSTINGS_PER_NEIGHBOUR_QUERY]
    return sparse.csr_matrix((terms.data[kept], (terms.row[kept], terms.col[kept])), shape=vectors.shape)
