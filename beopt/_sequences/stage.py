"""The bracket of one step, and the loop that narrows the maximum over steps."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from beopt._runtime.budget import Budget, Stop
from beopt._sequences.outcome import Bound, bound
from beopt._sequences.sequence import Chain, empty_chain

Progress = Callable[[int, int], None]


class GaveUp(Exception):
    """A stage cannot narrow its bracket any further."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop


def contradiction(length: int, bound: int) -> AssertionError:
    return AssertionError(
        f"a bug in beopt: a valid sequence of length {length} contradicts the exact bound {bound}"
    )


class Stage:
    """One step's question. Its bracket is valid at every moment, whatever interrupts it.

    `best` is the longest sequence so far. `bound` is the least upper bound, and `exact_bound` the
    least one that trusts no floating-point solver. `stuck` says why no more can be done.
    """

    def __init__(
        self, eps: Fraction, upper: int, source: str = "counting", reason: str | None = None
    ) -> None:
        self.eps = eps
        self.best = empty_chain(eps)
        self.bound = self.exact_bound = bound(upper, source, reason=reason)
        self.stuck: Stop | None = None
        self.report: Callable[[], None] = lambda: None

    @property
    def upper(self) -> int:
        return self.bound.value

    def prepare(self, floor: int, budget: Budget) -> None:
        """Find cheap bounds. Sequences no longer than `floor` are of no interest."""
        raise NotImplementedError

    def advance(self, floor: int, budget: Budget) -> None:
        """Narrow the bracket, or raise `GaveUp`."""
        raise NotImplementedError

    def urgency(self, floor: int) -> float:
        """The stage for which this is greatest works next. It is the width of the bracket."""
        return self.upper - floor

    def lower_is_nearer(self, lower: int) -> bool:
        """Whether the answer is likely nearer to `lower` than to this stage's upper bound."""
        return False

    def rest(self, for_good: bool) -> None:
        """Free memory while other stages work."""

    def offer(self, chain: Chain | None) -> None:
        """Raise the lower bound, if this sequence is the longest so far."""
        if chain and len(chain) > len(self.best):
            self.best = chain
            self._reconcile()
            self.report()

    def cap(self, upper: int, source: str, exact: bool = True, reason: str | None = None) -> None:
        """Lower the upper bound, if this one is the least so far."""
        self.tighten(bound(upper, source, exact, reason))

    def tighten(self, new: Bound) -> None:
        """`cap` for a bound that is already made."""
        if new.exact and new.value < self.exact_bound.value:
            self.exact_bound = new
        if new.value < self.upper or (new is self.exact_bound and new.value == self.upper):
            self.bound = new
            self._reconcile()
            self.report()

    def _reconcile(self) -> None:
        """A rechecked sequence outranks a numerical bound. It can never pass an exact one."""
        if len(self.best) > self.exact_bound.value:
            raise contradiction(len(self.best), self.exact_bound.value)
        if len(self.best) > self.upper:
            self.bound, self.stuck = self.exact_bound, Stop.SOLVER_FAILURE


def narrow(
    stages: Sequence[Stage], shared: bool, budget: Budget, progress: Progress | None
) -> None:
    """Work on the widest bracket until all close. If `shared`, only the maximum must close."""
    lower = 0

    def floor(stage: Stage) -> int:
        nonlocal lower
        lower = max(lower, len(stage.best))
        return lower if shared else len(stage.best)

    def report() -> None:
        if progress:
            progress(max(len(s.best) for s in stages), max(s.upper for s in stages))

    def attempt(stage: Stage, work: Callable[[int, Budget], None]) -> None:
        try:
            work(floor(stage), budget)
        except GaveUp as failure:
            stage.stuck = failure.stop
        if stage.upper <= floor(stage) or stage.stuck:
            stage.rest(for_good=True)

    with budget.guard():
        for stage in stages:
            stage.report = report
            if stage.upper > floor(stage):
                attempt(stage, stage.prepare)
                stage.rest(for_good=False)
                budget.check()
        current = stages[0]
        while waiting := [s for s in stages if s.upper > floor(s) and not s.stuck]:
            budget.check()
            chosen = max(waiting, key=lambda s: (s.urgency(floor(s)), s is current, len(s.best)))
            if chosen is not current:
                current.rest(for_good=False)
            current = chosen
            attempt(current, current.advance)
