"""The search for an independent sequence as a mixed-integer program.

Place k of the sequence has one witness g and one column j, which is `pick[k, g, j]`. The columns
before it are copied for each candidate witness, as `before[k, g, i]`, so that loads need no big-M:
the rows of each place are the convex hull of its choice of witness. `scale` is ε′².
"""

from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import pyomo.environ as pyo

from beopt._errors import InputError
from beopt._exact.table import Table
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.outcome import Found, Outcome, Refuted, Unknown
from beopt._sequences.ranked import RankedTable, Span
from beopt._sequences.sequence import Chain, Convention
from beopt._sequences.stage import GaveUp
from beopt._solvers.highs import solve_milp

MOST_VARIABLES = 200_000
_BAND_RATIO = 1.1  # the relaxation tightens sharply as the range of ε′ narrows
# Most of these models are infeasible, so heuristics, cuts and strong branching only cost time.
_QUICK = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pool_soft_limit": 1,
    "mip_pscost_minreliable": 0,
}


def sequence_model(table: RankedTable, places: int, ranks: Span, budget: Budget) -> Any:
    """Maximise the length of a sequence whose least witness has its size within `ranks`.

    For a table of small integers the model is exact. For others a sum that ties with a witness
    passes as below it, so its optimum is an upper bound until the sequence is rechecked.
    """
    first, last = ranks
    squares, exact = table.squares(last)
    rank = np.minimum(table.ranks, last)
    cost, top = (squares[rank] / squares[first]).tolist(), squares[last] / squares[first]
    gap = 0.5 / squares[first] if exact else 0.0
    fits = _fitting_columns(squares[rank], rank, first, places, exact, budget)
    options, witnesses, columns = defaultdict(list), defaultdict(list), defaultdict(list)
    for k, g, j in fits:
        options[k, g].append(j)
        witnesses[g].append((k, g, j))
        columns[j].append((k, g, j))
    allows = defaultdict(list)
    for (k, g, j), earlier in fits.items():
        for i in earlier:
            allows[k, g, i].append(j)

    model = pyo.ConcreteModel(name="independent_sequence")
    model.pick = pick = pyo.Var(list(fits), domain=pyo.Binary)
    model.before = before = pyo.Var(list(allows), bounds=(0, 1))
    model.used = used = pyo.Var(range(places), domain=pyo.Binary)
    model.scale = scale = pyo.Var(bounds=(1 - gap, top))
    model.length = pyo.Objective(expr=sum(used.values()), sense=pyo.maximize)
    model.once = pyo.ConstraintList()
    for uses in (*witnesses.values(), *columns.values()):
        model.once.add(sum(pick[use] for use in uses) <= 1)
    # Implied by the picks, but branching on a place's witness is far more decisive.
    model.stands = pyo.Var(list(options), domain=pyo.Binary)
    model.order, model.loads, model.ties = (pyo.ConstraintList() for _ in range(3))
    for k in range(places):
        budget.check()
        rows = [g for place, g in options if place == k]
        model.order.add(sum(pick[k, g, j] for g in rows for j in options[k, g]) == used[k])
        if k:
            model.order.add(used[k] <= used[k - 1])
        for i, uses in columns.items():
            copies = sum(before[k, g, i] for g in rows if (k, g, i) in allows)
            if placed := [pick[use] for use in uses if use[0] < k]:
                model.order.add(copies <= sum(placed))
            elif not isinstance(copies, int):
                model.order.add(copies == 0)
        load, witnessed = 0, 0
        for g in rows:
            earlier = [i for i in range(rank.shape[1]) if (k, g, i) in allows]
            own_load = sum(cost[g][i] * before[k, g, i] for i in earlier)
            own_value = sum((cost[g][j] - gap) * pick[k, g, j] for j in options[k, g])
            for i in earlier:
                model.order.add(before[k, g, i] <= sum(pick[k, g, j] for j in allows[k, g, i]))
            if k:
                taken = sum(pick[k, g, j] for j in options[k, g])
                model.order.add(sum(before[k, g, i] for i in earlier) == k * taken)
                model.loads.add(own_load <= own_value)
                model.order.add(model.stands[k, g] == taken)
            load, witnessed = load + own_load, witnessed + own_value
        model.loads.add(load <= scale)
        model.loads.add(scale <= witnessed + top * (1 - used[k]))
    return model


def _fitting_columns(
    cost: np.ndarray, rank: np.ndarray, first: int, places: int, exact: bool, budget: Budget
) -> dict[tuple[int, int, int], list[int]]:
    """For each possible pick, the columns that fit before it along with the cheapest others."""
    fits, size = {}, 0
    usable, strongest = (rank >= first).any(axis=0), rank.argmax(axis=0)
    for g, j in np.argwhere(rank >= first).tolist():
        budget.check()
        cheaper = np.flatnonzero(usable & (rank[g] < rank[g, j]))
        cheaper = cheaper[np.argsort(rank[g, cheaper])]
        least = np.concatenate([[0], np.cumsum(cost[g, cheaper])])
        room = cost[g, j] * (1 if exact else 1 + 1e-6)
        # The first place bears no load, so only a column's strongest witness is needed there.
        for k in range(int(g != strongest[j]), min(places, int((least < room).sum()))):
            fits[k, g, j] = cheaper[least[k - 1] + cost[g, cheaper] < room].tolist() if k else []
            size += 1 + len(fits[k, g, j]) // 8
        if size > MOST_VARIABLES:
            raise GaveUp(Stop.SIZE_LIMIT)
    return fits


class MilpSearcher:
    """Answers whether a table has a sequence of a given length. A no is HiGHS's word."""

    def __init__(self, table: RankedTable, budget: Budget) -> None:
        self._table, self._budget = table, budget
        self.effort, self.waiting = 0.0, False  # as in `Searcher`

    def find(self, length: int, pause: Callable[[], bool], ranks: Span | None = None) -> Outcome:
        """Whether a sequence of `length` exists that has its least witness within `ranks`."""
        table = self._table
        try:
            for band in table.bands(*(ranks or (table.first, table.last)), _BAND_RATIO):
                if pause():
                    return Unknown()
                if table.deadline_bound(band) >= length and (chain := self._solve(length, band)):
                    return Found(chain)
        except GaveUp as failure:
            return Unknown(failure.stop)
        return Refuted("milp", exact=False)

    def _solve(self, length: int, band: Span) -> Chain | None:
        """A sequence, or None if the band's model is infeasible. Otherwise raises `GaveUp`."""
        model = sequence_model(self._table, length, band, self._budget)
        self.effort += 2e-4 * model.nvariables()
        if not any(k == length - 1 for k, _, _ in model.pick):
            return None
        for used in model.used.values():
            used.setlb(1)
        while (answer := solve_milp(model, self._budget, **_QUICK)).loaded:
            picked = sorted(key for key, pick in model.pick.items() if pick.value > 0.5)
            _, rows, columns = zip(*picked)
            if chain := self._table.chain(rows, columns):
                return chain
            self._forbid(model, rows, columns)
        if answer.bound > -np.inf:
            self._budget.check()
            raise GaveUp(Stop.SOLVER_FAILURE)
        return None

    def _forbid(self, model: Any, rows: tuple[int, ...], columns: tuple[int, ...]) -> None:
        """Cut off a sequence that passed by tolerance: its worst load with its least witness."""
        table = self._table
        values = [[table.sizes[table.ranks[g, j]] for j in columns] for g in rows]
        places = range(len(rows))
        heavy = max(places, key=lambda k: table.convention.load(values[k], k))
        weak = min(places, key=lambda k: values[k][k])
        g, cover = rows[heavy], [columns[k] for k in range(heavy) if values[heavy][k]]
        witness = sum(
            pick for key, pick in model.pick.items() if key[1:] == (rows[weak], columns[weak])
        )
        cuts = [k for k in places if all((k, g, i) in model.before for i in cover)]
        if not cuts:
            raise GaveUp(Stop.SOLVER_FAILURE)
        for k in cuts:
            model.ties.add(sum(model.before[k, g, i] for i in cover) + witness <= len(cover))


def whole_model(table: Table, eps: Fraction, convention: Convention) -> Any:
    """One model for every length and scale, whose optimum is the dimension."""
    ranked = RankedTable(table, eps, convention=convention)
    too_large = InputError(f"table: its model would pass {MOST_VARIABLES:,} variables")
    if not ranked.complete:
        raise too_large
    if not ranked.ranks.size:
        model = pyo.ConcreteModel(name="independent_sequence")
        model.used = pyo.Var([0], domain=pyo.Binary)
        model.no_witness = pyo.Constraint(expr=model.used[0] == 0)
        model.length = pyo.Objective(expr=model.used[0], sense=pyo.maximize)
        return model
    if ranked.sizes.floats[ranked.last] > 1e6 * ranked.sizes.floats[ranked.first]:
        raise InputError(
            "table: its entries above eps span more than six orders of magnitude, "
            'which one floating-point model cannot hold; method="milp" solves it in bands'
        )
    try:
        return sequence_model(
            ranked, ranked.deadline_bound(), (ranked.first, ranked.last), Budget()
        )
    except GaveUp:
        raise too_large from None
