"""`method="milp"`: witnesses found for different sequences may combine into a longer one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from beopt._exact import table as tables
from beopt._exact.arrays import Floats
from beopt._exact.numbers import ONE
from beopt._runtime.budget import Budget
from beopt._sequences.convex.oracle import Oracle
from beopt._sequences.outcome import Found
from beopt._sequences.ranked import RankedTable
from beopt._sequences.sequence import Chain
from beopt._sequences.stage import GaveUp

_SIZE = 30


class WitnessPool:
    """The latest witnesses and their distributions, which make a finite table."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._points: list[Floats] = []
        self._columns: list[int] = []

    def add(self, points: list[Floats], order: Sequence[int]) -> None:
        self._points = [*points, *self._points][: max(_SIZE, len(points))]
        self._columns = list(dict.fromkeys([*order, *self._columns]))

    def chains(self, shortest: int, longest: int, budget: Budget) -> Iterator[Chain]:
        """Ever longer sequences from the integer program of that table."""
        from beopt._sequences.milp import MilpSearcher

        members, values = self._oracle.exact_rows(self._points, self._columns)
        ranked = RankedTable(tables.from_fractions(values), ONE)
        searcher = MilpSearcher(ranked, budget)
        try:
            for target in range(shortest, min(longest, ranked.deadline_bound()) + 1):
                if not isinstance(outcome := searcher.find(target, lambda: False), Found):
                    return
                witnesses = tuple(members[row] for row in outcome.chain.witnesses)
                columns = tuple(self._columns[j] for j in outcome.chain.distributions)
                yield replace(outcome.chain, witnesses=witnesses, distributions=columns)
        except GaveUp:
            return  # the pool only serves the lower bound
