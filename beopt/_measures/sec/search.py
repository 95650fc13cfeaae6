"""The best sequence of laws at one step, by dynamic programming with bounds.

The future depends only on how often each law has been played, so a *state* is those counts, and
round t keeps the best way to reach each state. A state whose ceiling is below a known value is left
out. If more than `width` remain, the least promising are dropped too, and their ceilings bound what
was missed. A pass that drops none is exact.
"""

from collections import Counter
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._exact.numbers import ZERO
from beopt._measures.sec.gains import Gains
from beopt._runtime.budget import Budget

_BLOCK_CELLS = 500_000


class Outcome(NamedTuple):
    """No sequence beats all of `laws`, the value that the pass was given, and `missed`."""

    laws: list[int]
    value: Fraction
    missed: Fraction


class _Edges(NamedTuple):
    """Moves of one round: state `parents[i]` plays `laws[i]` and becomes state `children[i]`."""

    parents: Indices
    laws: Indices
    children: Indices


class _States(NamedTuple):
    keys: Any  # the counts, as the digits of one integer
    loads: Floats
    values: Floats  # of the rounds so far
    ceilings: Floats  # of the whole sequence


def search(gains: Gains, rounds: int, width: int, known: Fraction, budget: Budget) -> Outcome:
    """One pass. It looks only for sequences that are worth at least `known`."""
    slack = 1 + 1e-14 * (rounds + 100)  # covers the rounding of any sum here
    floor, missed = float(known / gains.unit) / slack, 0.0
    digits = _digits(rounds + 1, len(gains.laws))
    nothing = np.zeros((1, len(gains.residuals)))
    states = _States(0 * digits[:1], nothing, np.zeros(1), np.full(1, np.inf))
    history: list[_Edges] = []
    for left in reversed(range(rounds)):
        states, edges, dropped = _round(gains, states, digits, left, width, floor, slack, budget)
        missed = max(missed, dropped)
        history.append(edges)
        if not len(states.values):
            return Outcome([], ZERO, Fraction(missed * slack) * gains.unit)
    best = states.values.max()
    if missed * slack >= best / slack:  # an inexact pass need not settle its ties
        history = [_first_edges(edges) for edges in history]
        last = np.array([states.values.argmax()])
    else:
        last = np.flatnonzero(states.values * slack >= best)
    value, laws = _exact_best(gains, history, last, budget)
    return Outcome(laws, value, Fraction(missed * slack) * gains.unit)


def _digits(base: int, count: int) -> Any:
    return np.array([base**i for i in range(count)], np.int64 if base**count < 2**63 else object)


def _in_blocks(gains: Gains, count: int, budget: Budget, compute: Any) -> Floats:
    """`compute` of successive slices of `count` states."""
    size, parts = max(1, _BLOCK_CELLS // gains.rewards.size), []
    for start in range(0, max(1, count), size):
        budget.check()
        parts.append(compute(slice(start, start + size)))
    return np.concatenate(parts)


def _round(
    gains: Gains,
    states: _States,
    digits: Any,
    left: int,
    width: int,
    floor: float,
    slack: float,
    budget: Budget,
) -> tuple[_States, _Edges, float]:
    """The next states, the best moves to them, and the greatest ceiling of one that was dropped.

    `left` rounds follow this one. Moves that floats cannot tell from the best are kept as well.
    """
    count = len(states.values)
    gained = _in_blocks(gains, count, budget, lambda part: gains.of(states.loads[part]))
    later = _in_blocks(gains, count, budget, lambda part: gains.ceilings(states.loads[part], left))
    totals = states.values[:, None] + gained
    hopes = np.minimum(totals + later[:, None], states.ceilings[:, None])
    parents, laws = np.nonzero(hopes >= floor)
    totals, hopes = totals[parents, laws], hopes[parents, laws]

    keys, first, children = np.unique(
        states.keys[parents] + digits[laws], return_index=True, return_inverse=True
    )
    values, ceilings = np.zeros(len(keys)), np.zeros(len(keys))
    np.maximum.at(values, children, totals)
    np.maximum.at(ceilings, children, hopes)

    # A state's own ceiling is sharper and dearer than its parent's, so only the hopeful get it.
    order = np.lexsort((-values, -ceilings))
    kept, dropped = order[: 4 * width], ceilings[order[4 * width :]].max(initial=0)
    loads = states.loads[parents[first[kept]]] + gains.costs.T[laws[first[kept]]]
    own = _in_blocks(gains, len(kept), budget, lambda part: gains.ceilings(loads[part], left))
    ceilings[kept] = np.minimum(ceilings[kept], values[kept] + own)
    order = np.argsort(-ceilings[kept], kind="stable")
    order = order[ceilings[kept[order]] >= floor]
    dropped = ceilings[kept[order[width:]]].max(initial=dropped)
    kept, loads = kept[order[:width]], loads[order[:width]]

    number = np.full(len(keys), -1)
    number[kept] = np.arange(len(kept))
    useful = (number[children] >= 0) & (totals * slack >= values[children])
    edges = _Edges(parents[useful], laws[useful], number[children[useful]])
    return _States(keys[kept], loads, values[kept], ceilings[kept]), edges, float(dropped)


def _first_edges(edges: _Edges) -> _Edges:
    first = np.unique(edges.children, return_index=True)[1]
    return _Edges(*(side[first] for side in edges))


def _exact_best(
    gains: Gains, history: list[_Edges], last: Indices, budget: Budget
) -> tuple[Fraction, list[int]]:
    """The same program in rationals, on the moves that lead to the final states `last`."""
    needed = []
    for edges in reversed(history):
        useful = np.isin(edges.children, last)
        needed.append(_Edges(*(side[useful] for side in edges)))
        last = needed[-1].parents
    # For each state: its value, its counts, and its laws as nested pairs (earlier, latest).
    best: dict[int, tuple[Fraction, Counter[int], Any]] = {0: (ZERO, Counter(), None)}
    for edges in reversed(needed):
        before, best = best, {}
        for parent, law, child in zip(*(side.tolist() for side in edges)):
            budget.check()
            value, counts, trail = before[parent]
            value += gains.exact(counts, law)[0]
            if child not in best or value > best[child][0]:
                best[child] = value, counts + Counter([law]), (trail, law)
    value, _, trail = max(best.values(), key=lambda found: found[0])
    laws = []
    while trail:
        trail, law = trail
        laws.append(law)
    return value, laws[::-1]
