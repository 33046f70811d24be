"""Grouping questions that ask the same thing."""

from collections.abc import Sequence
from itertools import combinations

from qstransformer.runtime.matcher import Matcher
from qstransformer.runtime.retrieval import Retriever

NEIGHBOURS = 10
CORE = 4  # a group's first members stand for it

Link = tuple[int, int]


def dedupe(questions: Sequence[str], matcher: Matcher, threshold: float | None = None) -> list[int]:
    """For each question, the position of its group's representative.

    Only near neighbours are compared. Two groups join when all of their core members match each other, so a chain of
    near matches never joins its two ends.
    """
    matcher.check(questions)
    firsts: dict[str, int] = {}
    same_text = [firsts.setdefault(" ".join(matcher.normalize(text).split()), n) for n, text in enumerate(questions)]
    positions = list(firsts.values())
    texts = [questions[n] for n in positions]
    groups = _Groups(texts, matcher, matcher.threshold if threshold is None else threshold)
    nearest = Retriever(texts, matcher.normalize).neighbours(NEIGHBOURS)
    groups.join(list({(min(n, m), max(n, m)): None for n, others in enumerate(nearest) for m in others}))
    representative = {positions[n]: positions[m] for n, m in groups.representatives().items()}
    return [representative[n] for n in same_text]


class _Groups:
    def __init__(self, texts: list[str], matcher: Matcher, threshold: float) -> None:
        self._texts, self._matcher, self._threshold = texts, matcher, threshold
        self._of = [[n] for n in range(len(texts))]  # each text's group, shared by its members
        self._scores: dict[Link, float] = {}

    def _score(self, links: list[Link]) -> None:
        new = [link for link in dict.fromkeys(links) if link not in self._scores]
        scores, _ = self._matcher.try_predict((self._texts[n], self._texts[m]) for n, m in new)
        self._scores.update(zip(new, scores.tolist(), strict=True))

    def _between(self, link: Link) -> list[Link]:
        one, other = (self._of[n][:CORE] for n in link)
        return [(min(n, m), max(n, m)) for n in one for m in other]

    def join(self, links: list[Link]) -> None:
        """Follow the matching links, strongest first.

        Each round scores one more pair for each undecided link, in one batch, so a link stops at its first mismatch.
        """
        self._score(links)
        waiting = sorted(
            (link for link in links if self._scores[link] >= self._threshold),
            key=self._scores.__getitem__,
            reverse=True,
        )
        while waiting:
            links, waiting, wanted = waiting, [], []
            for link in links:
                one, other = sorted((self._of[n] for n in link), key=len, reverse=True)
                if one is other:
                    continue
                between = self._between(link)
                if any(self._scores.get(pair, 1.0) < self._threshold for pair in between):
                    continue
                if unscored := [pair for pair in between if pair not in self._scores]:
                    waiting.append(link)
                    wanted.append(unscored[0])
                else:
                    one += other
                    for n in other:
                        self._of[n] = one
            self._score(wanted)

    def representatives(self) -> dict[int, int]:
        """Of each group's core, the member that matches the others best."""
        chosen: dict[int, int] = {}
        for first, group in enumerate(self._of):
            if group[0] == first:
                core = sorted(group[:CORE])
                best = max(core, key=lambda n: sum(self._scores[link] for link in combinations(core, 2) if n in link))
                chosen |= dict.fromkeys(group, best)
        return chosen
