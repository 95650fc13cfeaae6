"""Lagrangian bounds of the search, in single precision and rounded against pruning.

For weights λ on the chosen rows, a column's price is Σ λ_r·cost[r, column]. The columns still
needed cost at least the sum of the cheapest prices, and that plus Σ λ_r·load_r must stay below T.
For any τ, the q cheapest of some values sum to at least qτ − Σ max(0, τ − value).
"""

from typing import Any

from beopt._sequences.search.state import (
    BARRED,
    CLOSED,
    HIGH,
    LOW,
    OPEN,
    PRICE,
    PRICED_LOAD,
    SCREEN,
    STRONGEST,
    THRESHOLD,
    TRIAL,
    Band,
    Stack,
)
from beopt._solvers.compiler import inlined
from beopt._solvers.lanes import LANES, greatest, load, padded, splat, store, total, where_less

_ROUNDS = 8
_MOST_RANKED, _HALVINGS = 128, 20
_ROUNDING = 1.2e-7  # twice the relative error of one single-precision operation
ABOVE = 1 + 1e-6


@inlined
def cheapest(scratch: Any, row: int, count: int, need: int, depth: int) -> tuple[float, float]:
    """A lower bound on the sum of the `need` least values in a row, and the largest of those."""
    if count <= _MOST_RANKED:
        threshold = _by_ranking(scratch, row, count, need)
    else:
        threshold = _by_halving(scratch, row, count, need)
    zero, saved = splat(0.0), splat(0.0)
    for start in range(0, count, LANES):
        gap = splat(threshold) - load(scratch, row, start)
        saved = saved + where_less(zero, gap, gap, zero)
    error = _ROUNDING * (depth + count // LANES + 16)
    return need * threshold * (1 - error) - total(saved), threshold


@inlined
def _by_ranking(scratch: Any, row: int, count: int, need: int) -> float:
    """The greatest open value with fewer than `need` below it, in quadratic time."""
    zero, one, top = splat(0.0), splat(1.0), splat(0.0)
    for start in range(0, count, LANES):
        values, rank = load(scratch, row, start), zero
        for i in range(count):
            rank = rank + where_less(splat(scratch[row, i]), values, one, zero)
        among = where_less(rank, splat(need), where_less(values, splat(CLOSED), values, zero), zero)
        top = where_less(top, among, among, top)
    return greatest(top)


@inlined
def _by_halving(scratch: Any, row: int, count: int, need: int) -> float:
    """The same value or one just below it, in linear time."""
    zero, one, closed, top = splat(0.0), splat(1.0), splat(CLOSED), splat(0.0)
    for start in range(0, count, LANES):
        values = load(scratch, row, start)
        top = where_less(values, closed, where_less(top, values, values, top), top)
    low, high = 0.0, greatest(top)
    for _ in range(_HALVINGS):
        middle, below = (low + high) / 2, zero
        for start in range(0, count, LANES):
            below = below + where_less(load(scratch, row, start), splat(middle), one, zero)
        low, high = (middle, high) if total(below) < need else (low, middle)
    least = splat(high)
    for start in range(0, count, LANES):
        values = load(scratch, row, start)
        least = where_less(values, splat(low), least, where_less(values, least, values, least))
    return -greatest(zero - least)


@inlined
def price_columns(band: Band, stack: Stack, depth: int, need: int) -> bool:
    """Seek weights that refute the node. Failing that, drop the columns that they rule out."""
    count, scratch = stack.counts[depth, OPEN], stack.scratch
    high = stack.levels[depth, HIGH]
    ceiling = (high - band.unit) * ABOVE
    _gather(band, stack, depth, ceiling)
    for r in range(depth):
        stack.trial_weight[r] = stack.weight[depth, r]
    best = -1.0
    for _ in range(_ROUNDS if depth > 1 else 1):
        priced_load = _mix(stack, depth)
        least, threshold = cheapest(scratch, TRIAL, count, need, depth)
        bound = priced_load + least
        if bound > ceiling:
            return False
        room = splat((ceiling - bound + threshold) * ABOVE + 1e-4 * threshold)
        for start in range(0, count, LANES):
            prices = load(scratch, TRIAL, start)
            barred = where_less(room, prices, splat(CLOSED), load(scratch, BARRED, start))
            store(scratch, BARRED, start, barred)
            if bound > best:
                store(scratch, PRICE, start, prices)
        if bound > best:
            best = bound
            stack.levels[depth, PRICED_LOAD] = priced_load
            stack.levels[depth, THRESHOLD] = threshold
            for r in range(depth):
                stack.weight[depth, r] = stack.trial_weight[r]
        if threshold == 0:
            break
        _reweigh(stack, depth, threshold, bound, high)
    stack.levels[depth, LOW] = max(stack.levels[depth, LOW], best / ABOVE)
    kept = 0
    for i in range(count):
        stack.columns[depth, kept] = stack.columns[depth, i]
        stack.price[depth, kept] = scratch[PRICE, i]
        kept += int(scratch[BARRED, i] == 0)
    stack.counts[depth, OPEN] = kept
    return kept >= need


@inlined
def _gather(band: Band, stack: Stack, depth: int, ceiling: float) -> None:
    """Copy the chosen rows' open costs side by side, and bar the columns that overload one."""
    count = stack.counts[depth, OPEN]
    for start in range(0, count, LANES):
        store(stack.scratch, BARRED, start, splat(CLOSED))
    for i in range(count):
        stack.scratch[BARRED, i] = 0
    for r in range(depth):
        row = stack.row[r]
        for i in range(count):
            stack.gathered[r, i] = band.rough[row, stack.columns[depth, i]]
    for start in range(0, count, LANES):
        barred = load(stack.scratch, BARRED, start)
        for r in range(depth):
            room = splat(ceiling - stack.load[depth, r])
            barred = where_less(room, load(stack.gathered, r, start), splat(CLOSED), barred)
        store(stack.scratch, BARRED, start, barred)


@inlined
def _mix(stack: Stack, depth: int) -> float:
    """Normalise the trial weights and price the columns. Returns the weighted load so far."""
    weight, mass, priced_load = stack.trial_weight, 0.0, 0.0
    for r in range(depth):
        mass += weight[r]
    scale = 1 / mass
    for r in range(depth):
        weight[r] *= scale
        priced_load += weight[r] * stack.load[depth, r]
    for start in range(0, stack.counts[depth, OPEN], LANES):
        prices = load(stack.scratch, BARRED, start)
        for r in range(depth):
            prices = prices + splat(weight[r]) * load(stack.gathered, r, start)
        store(stack.scratch, TRIAL, start, prices)
    return priced_load


@inlined
def _reweigh(stack: Stack, depth: int, threshold: float, bound: float, high: float) -> None:
    """Move weight toward the rows that the cheapest columns load most."""
    zero, limit, rate = splat(0.0), splat(threshold), 1 / high
    for r in range(depth):
        used = zero
        for start in range(0, stack.counts[depth, OPEN], LANES):
            prices = load(stack.scratch, TRIAL, start)
            used = used + where_less(limit, prices, zero, load(stack.gathered, r, start))
        step = 1 + min(1.0, max(-0.7, (stack.load[depth, r] + total(used) - bound) * rate))
        stack.trial_weight[r] = stack.trial_weight[r] * step * step + 1e-3


@inlined
def new_weight(depth: int) -> float:
    """The weight of a row about to be chosen, beside weights that sum to 1."""
    return 1 / max(1, depth)


@inlined
def screen_rows(band: Band, stack: Stack, depth: int, need: int) -> None:
    """For all rows at once: the greatest open cost, and a bound on the price of coming next."""
    count, levels = stack.counts[depth, OPEN], stack.levels
    zero, one, closed = splat(0.0), splat(1.0), splat(CLOSED)
    weight, low = splat(new_weight(depth)), splat(levels[depth, LOW] / ABOVE)
    guess = levels[depth, THRESHOLD] + 1.5 * new_weight(depth) * levels[depth, HIGH] / need
    earlier = splat((need - 1) * (1 - _ROUNDING * (depth + count + 16)))
    for start in range(0, len(band.cost), LANES):
        strongest, witness = zero, closed
        for i in range(count):
            costs = load(band.rough_by_column, stack.columns[depth, i], start)
            strongest = where_less(strongest, costs, costs, strongest)
            price = where_less(costs, low, closed, splat(stack.price[depth, i]))
            witness = where_less(price, witness, price, witness)
        threshold, best = splat(guess), zero
        for _ in range(3):
            saved, below = zero, zero
            for i in range(count):
                costs = load(band.rough_by_column, stack.columns[depth, i], start)
                gap = threshold - splat(stack.price[depth, i]) - weight * costs
                saved = saved + where_less(zero, gap, gap, zero)
                below = below + where_less(zero, gap, one, zero)
            bound = earlier * threshold - saved * splat(1 + _ROUNDING * (count + 4))
            best = where_less(best, bound, bound, best)
            threshold = threshold * splat(need) / (below + one)
        store(stack.scratch, STRONGEST, start, strongest)
        store(stack.scratch, SCREEN, start, best + witness)


@inlined
def priced_with(band: Band, stack: Stack, depth: int, row: int, need: int) -> float:
    """The least price of the `need` columns before `row`, once that row is weighed in."""
    count, weight = stack.counts[depth, OPEN], new_weight(depth)
    store(stack.scratch, TRIAL, padded(count) - LANES, splat(CLOSED))
    for i in range(count):
        cost = band.rough[row, stack.columns[depth, i]]
        stack.scratch[TRIAL, i] = stack.price[depth, i] + weight * cost
    return cheapest(stack.scratch, TRIAL, count, need, depth)[0]


@inlined
def affordable(band: Band, stack: Stack, depth: int, price: float, high: float) -> bool:
    """Whether the chosen rows and one more can take on `price` at scales up to `high`."""
    mass = min(1, depth) + new_weight(depth)
    return stack.levels[depth, PRICED_LOAD] + price <= mass * (high - band.unit) * (1 + 1e-4)
