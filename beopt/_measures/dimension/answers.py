"""One question at several ε, where each answer gains from all the others."""

from dataclasses import replace
from fractions import Fraction

from beopt._measures.dimension.profile import profile
from beopt._measures.dimension.profile_result import Profile, ProfilePoint
from beopt._measures.dimension.question import Question
from beopt._measures.dimension.result import DimensionResult
from beopt._measures.dimension.solving import solve, tightened
from beopt._runtime.budget import Budget
from beopt._sequences.knowledge import Knowledge


class Answers:
    """A solve starts from what earlier ones found, and `at` adds what later ones have found."""

    def __init__(self, question: Question, threads: int) -> None:
        self._question, self._threads = question, threads
        self._known = Knowledge(question.convention)
        self._results: dict[Fraction, DimensionResult] = {}

    def has(self, eps: Fraction, by_step: bool) -> bool:
        return eps in self._results and (not by_step or bool(self._results[eps].steps))

    def solve(self, eps: Fraction, budget: Budget, by_step: bool) -> None:
        self._results[eps] = solve(
            self._question, eps, "auto", budget, self._threads, by_step=by_step, known=self._known
        )

    def at(self, eps: Fraction) -> DimensionResult:
        """The narrowest bracket at an ε that has been solved."""
        result, bound = self._results[eps], self._known.bound(eps)
        assert bound
        shown = result.lower, result.upper, result.proof == "exact"
        if shown != (self._known.lower(eps), bound.value, bound.exact):
            result = tightened(self._question, result, self._known)
            steps = tuple(_within(step, result) for step in result.steps)
            result = self._results[eps] = replace(result, steps=steps)
        return result

    def profile(self, smallest: Fraction, budget: Budget) -> Profile:
        """The profile. If it is only a grid, each ε settled before is one of its points."""
        found = profile(self._question, smallest, None, budget, self._threads, self._known)
        if found.exact:
            return found
        points = {point.eps: point for point in found.points}
        for x in (self.at(eps) for eps in self._results if eps >= smallest):
            if x.closed:
                points[x.eps] = ProfilePoint(x.eps, x.lower, x.upper, x.stop, x.proof)
        ordered = tuple(points[eps] for eps in sorted(points))
        stop = next((point.stop for point in ordered if point.stop), None)
        proof = "exact" if all(point.proof == "exact" for point in ordered) else "numerical"
        return replace(found, points=ordered, stop=stop, proof=proof)


def _within(step: DimensionResult, whole: DimensionResult) -> DimensionResult:
    """One step's bracket, narrowed by that of the maximum over all steps."""
    if step.step == whole.step and step.lower < whole.lower:
        bounded, step = step, replace(whole, steps=(), stop=step.stop)
        step = _capped(step, bounded)
    step = _capped(step, whole)
    return replace(step, stop=None) if step.closed else step


def _capped(result: DimensionResult, by: DimensionResult) -> DimensionResult:
    """The result with the upper bound of `by`, if that is less and no sequence contradicts it."""
    if not result.lower <= by.upper < result.upper:
        return result
    return replace(
        result, upper=by.upper, proof=by.proof, upper_source=by.upper_source, reason=by.reason
    )
