"""Proves things about many pairs of points at once, tree by tree.

Two points that are alike part ways in a tree only at a test of something else. A total can fall by no more
than the sum of each tree's greatest fall, over the pairs of leaves that the two can reach together.
"""

from aspx._classifiers.trees.contests import Contest, Contests
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._pairs import Bounds, Pairs


class TreeBounds(Bounds):
    """Proves that none of the contests that bear on a class can fall."""

    def __init__(self, ensemble: Ensemble, contests: Contests) -> None:
        self._ensemble = ensemble
        self._contests = contests
        # The pairs that were last asked about, and what is known of them for each class and sign.
        self._latest: tuple[Pairs, dict[tuple[int, int], float]] | None = None

    def never_falls(self, pairs: Pairs, c: int, code: int) -> bool:
        harmless = self._contests.harmless_fall
        return all(self._fall(pairs, contest) <= harmless for contest in self._contests.for_probability(code))

    def never_leaves(self, pairs: Pairs, c: int, code: int) -> bool:
        return all(self._fall(pairs, contest) <= 0 for contest in self._contests.for_decision(code))

    def _fall(self, pairs: Pairs, contest: Contest) -> float:
        """Bound how far a contest can fall from the first point to the second."""
        latest = self._latest
        known = latest[1] if latest is not None and latest[0] == pairs else {}
        self._latest = pairs, known
        for side in contest.sides:
            if side not in known:
                known[side] = self._fall_of_total(pairs, *side)
        return sum(known[side] for side in contest.sides)

    def _fall_of_total(self, pairs: Pairs, code: int, sign: int) -> float:
        """Bound how far a class's total can fall, or with a negative sign, rise."""
        falls = self._ensemble.compiled.greatest_falls(pairs, code, sign)
        bound = float(falls.sum() + 2 * self._contests.rounding[code])
        return min(bound, 0) if (falls <= 0).all() else bound
