"""A clock that counts work, so that a time limit passes at the same point on any machine."""

import math

from beopt._runtime import budget
from beopt._sequences.convex.tester import Crew
from beopt._sequences.search.driver import Searcher
from beopt._solvers import compiler

CHECK, CHECKPOINT = 400, 10  # in ticks of a microsecond, near what each stands for


class WorkClock:
    def __init__(self):
        self.ticks = 0

    def __call__(self):
        return self.ticks / 1e6


def install(patch):
    clock, budgets = WorkClock(), budget.Budget
    check, overdue, spend = budgets.check, budgets.overdue.fget, Searcher._spend

    def counted_check(self):
        clock.ticks += CHECK
        check(self)

    def counted_overdue(self):
        clock.ticks += CHECKPOINT
        return overdue(self)

    def counted_slice(self, effort):
        clock.ticks += round(effort * 1e6)
        spend(self, effort)

    def counted_effort(self, effort):
        clock.ticks += effort // 1_000
        crew_spend(self, effort)

    crew_spend = Crew.spend
    patch.setattr(Crew, "spend", counted_effort)
    patch.setattr(budget, "clock", clock)
    patch.setattr(budgets, "check", counted_check)
    patch.setattr(budgets, "overdue", property(counted_overdue))
    patch.setattr(Searcher, "_spend", counted_slice)
    # A native solve and the compiler take no time: once begun, they run to the end.
    patch.setattr(budgets, "solver_seconds", property(lambda b: math.inf if b.remaining else 0.0))
    patch.setattr(compiler.Kernel, "patience", None)
    patch.setattr(compiler, "_INTERPRETED_SECONDS", 0)
    return clock
