"""What is known of one dimension at every ε, from whatever has been solved so far.

The dimension never rises with ε, unless the scale is fixed. So an upper bound holds at every
larger ε. And a sequence stays valid when elements are dropped, so at any ε it still gives those of
its elements whose witnesses are above ε.
"""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from beopt._exact.numbers import show
from beopt._sequences.outcome import Bound
from beopt._sequences.sequence import STANDARD, Chain, Convention, checked_chain
from beopt._sequences.stage import contradiction


class Located(NamedTuple):
    """A sequence, and the index of the stage that it belongs to."""

    stage: int
    chain: Chain


class Knowledge:
    """The dimension is at least k for every ε below `breakpoints[k − 1]`."""

    def __init__(self, convention: Convention = STANDARD) -> None:
        assert convention.scale != "fixed"
        self._convention = convention
        self.breakpoints: list[Fraction] = []
        self._holders: list[Located] = []  # the sequence behind each breakpoint
        self._bounds: list[tuple[Fraction, Bound]] = []

    def learn(self, stage: int, chain: Chain) -> None:
        """Take in a valid sequence."""
        for k, size in enumerate(sorted(chain.witnessed, reverse=True)):
            if k == len(self.breakpoints) or size > self.breakpoints[k]:
                self.breakpoints[k : k + 1] = [size]
                self._holders[k : k + 1] = [Located(stage, chain)]

    def learn_bound(self, eps: Fraction, bound: Bound) -> None:
        """Take in a bound at `eps` on the maximum over all stages."""
        self._bounds.append((eps, bound))

    @property
    def marks(self) -> set[Fraction]:
        """Every ε at which a bound can change."""
        return {*self.breakpoints, *(eps for eps, _ in self._bounds)}

    def lower(self, eps: Fraction) -> int:
        return sum(eps < size for size in self.breakpoints)

    def sequence(self, eps: Fraction) -> Located | None:
        """A sequence of length `lower(eps)` that is valid at `eps`, unless that length is 0."""
        if not (length := self.lower(eps)):
            return None
        stage, chain = self._holders[length - 1]
        kept = [place for place, size in enumerate(chain.witnessed) if size > eps]
        shorter = checked_chain(
            (chain.witnesses[i] for i in kept),
            (chain.distributions[i] for i in kept),
            ((chain.values[i][j] for j in kept) for i in kept),
            eps,
            self._convention,
        )
        assert shorter
        return Located(stage, shorter)

    def bound(self, eps: Fraction, exact: bool = False) -> Bound | None:
        """The least bound that holds at `eps`, or the least `exact` one, if there is any.

        A numerical bound that a rechecked sequence contradicts is ignored.
        """
        usable = [
            (at, bound)
            for at, bound in self._bounds
            if at <= eps and (bound.exact or (not exact and bound.value >= self.lower(at)))
        ]
        if not usable:
            return None
        at, least = min(usable, key=lambda entry: (entry[1].value, not entry[1].exact, -entry[0]))
        if self.lower(eps) > least.value:
            raise contradiction(self.lower(eps), least.value)
        if at == eps:
            return least
        reason = f"The dimension never rises with ε. At ε = {show(at)}: {least.reason}"
        return replace(least, reason=reason)
