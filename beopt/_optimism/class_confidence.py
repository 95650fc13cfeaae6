"""GOLF's confidence set for a continuous class, as the paper defines it."""

from fractions import Fraction

from beopt._exact.arrays import Exact
from beopt._optimism.continuous_confidence import ContinuousConfidence
from beopt._optimism.domain import central_member
from beopt._optimism.fit import Fit
from beopt._optimism.incumbent import Incumbent
from beopt._optimism.infimum.agreement import sets_are_equal
from beopt._optimism.infimum.members import enclosure, member_near, plain_values
from beopt._optimism.infimum.misfit import misfit_of
from beopt._runtime.budget import Budget, Stop


class ClassConfidence(ContinuousConfidence):
    """It contains the span's set, whose fits therefore still prove that a function is a member."""

    infimum = "class"

    def _solve(self, best: Incumbent, budget: Budget) -> None:
        """`best` has no fits: all that it is offered is a member by construction."""
        fits = self.fits
        if self._search:
            hint = self._monotone(self._search, best, budget)
            self._agree = best.closed and self._search.bounds_the_class and self._in_span_set(hint)
        elif sets_are_equal(self._functions, fits):
            best.fits, self._agree = fits, True
            return self._solve_fits(best, budget)
        if not best.closed:
            self._branch_on_targets(best, budget)
        return None

    def _fits_to_meet(self) -> list[Fit]:
        return []

    def _branch_on_targets(self, best: Incumbent, budget: Budget) -> None:
        from beopt._optimism.infimum.search import SpatialSearch
        from beopt._optimism.relaxation import TooLarge

        functions, patient = self._functions, Budget()
        misfits = [misfit_of(functions, fit) for fit in self.fits]
        # One member is found even when the time is up, so that a run can go on.
        start = central_member(functions) if self._previous is None else self._previous
        best.offer(member_near(functions, misfits, start, patient))
        floors = plain_values(functions, misfits, budget) if self._search else None
        outer, cells = enclosure(functions, misfits, budget, floors)
        if not self._search:
            wider = Incumbent(functions, outer, self.start)
            with (part := budget.part(budget.remaining / 2)).guard():
                self._solve_fits(wider, part)
            best.cap(wider.upper)
            best.nodes += wider.nodes
            if wider.q is not None:
                best.offer(member_near(functions, misfits, wider.q, patient))
        try:
            if not best.closed:
                SpatialSearch(best, misfits, outer, budget, self._leaf_solver()).run(cells)
        except TooLarge:
            best.stuck = Stop.SIZE_LIMIT

    def _excess(self, h: int, q: Exact) -> tuple[Fraction, Fraction]:
        return self._tallies[h].class_excess(q)

    def _surely_outside(self, clearance: float) -> bool:
        return False

    def exact_fits(self) -> list[Fit] | None:
        """Fits that state this very set, or None if a misfit may vary with the next values."""
        misfits, budget = [misfit_of(self._functions, fit) for fit in self.fits], Budget()
        outer, _ = enclosure(self._functions, misfits, budget)
        for fit, wider in zip(self.fits, outer):
            if (
                len(fit.successors)
                and wider.radius > fit.radius * (1 + 1e-12) + 1e-12 * abs(fit.offset).max()
            ):
                return None
        return outer
