"""The bracket of one step, and the loop that narrows the maximum over steps."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from beopt._runtime.budget import Budget, Stop
from beopt._sequences.sequence import Chain, empty_chain

Progress = Callable[[int, int], None]


class GaveUp(Exception):
    """A stage cannot narrow its bracket any further."""

    def __init__(self, reason: Stop) -> None:
        self.reason = reason


def contradiction(length: int, bound: int) -> AssertionError:
    return AssertionError(
        f"a bug in beopt: a valid sequence of length {length} contradicts the exact bound {bound}"
    )


class Stage:
    """One step's question. Its bracket is valid at every moment, whatever interrupts it."""

    def __init__(self, eps: Fraction, upper: int, source: str = "counting") -> None:
        self.eps = eps
        self.best = empty_chain(eps)
        self.upper = self.exact_upper = upper
        self.source = self._exact_source = source
        self.stuck: Stop | None = None
        self.report: Callable[[], None] = lambda: None

    def prepare(self, floor: int, budget: Budget) -> None:
        """Find cheap bounds. Sequences no longer than `floor` are of no interest."""
        raise NotImplementedError

    def advance(self, floor: int, budget: Budget) -> None:
        """Narrow the bracket, or raise `GaveUp`."""
        raise NotImplementedError

    def rest(self, for_good: bool) -> None:
        """Free memory while other stages work."""

    def offer(self, chain: Chain | None) -> None:
        if chain and len(chain) > len(self.best):
            self.best = chain
            self._reconcile()
            self.report()

    def cap(self, upper: int, source: str, exact: bool = True) -> None:
        if exact and upper < self.exact_upper:
            self._exact_source, self.exact_upper = source, upper
        if upper < self.upper:
            self.source, self.upper = source, upper
            self._reconcile()
            self.report()

    def _reconcile(self) -> None:
        """A rechecked sequence outranks a numerical bound. It can never pass an exact one."""
        if len(self.best) > self.exact_upper:
            raise contradiction(len(self.best), self.exact_upper)
        if len(self.best) > self.upper:
            self.source, self.upper = self._exact_source, self.exact_upper
            self.stuck = Stop.SOLVER_FAILURE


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
            stage.stuck = failure.reason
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
            chosen = max(waiting, key=lambda s: (s.upper - floor(s), s is current, len(s.best)))
            if chosen is not current:
                current.rest(for_good=False)
            current = chosen
            attempt(current, current.advance)
