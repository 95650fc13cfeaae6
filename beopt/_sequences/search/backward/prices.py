"""Bounds from weighted means of loads, in single precision and rounded against pruning.

Give each chosen row a weight. The *price* of a column is the weighted sum of its costs on those
rows. The columns that are still needed have at least the total price of the cheapest open ones.
With the weighted loads so far, that must stay below the scale, since every single load must.
"""

from typing import Any

from beopt._sequences.search.backward.state import STRONGEST, TRIAL_PRICES, State
from beopt._sequences.search.band import Band
from beopt._sequences.search.protocol import RULES
from beopt._sequences.search.rules import PRICES
from beopt._solvers.compiler import inlined
from beopt._solvers.lanes import (
    LANES,
    bit_count,
    double,
    greatest,
    larger,
    less,
    load,
    lowest_bit,
    select,
    smaller,
    splat,
    store,
    total,
    where_less,
)

CLOSED = 1e30  # the price of a column that is not open
BLUR = 1 + 1e-5  # the cost of a witness is below its rough cost times this

_ROUNDS = 6  # of improving the weights, and one more for every two members that are left
_ROUNDING = 1.2e-7  # twice the relative error of one operation in single precision


@inlined
def slack(terms: int) -> float:
    """A bound on the relative error of a sum of so many products, and a few more operations."""
    return _ROUNDING * (terms + 16)


@inlined
def new_weight(depth: int) -> float:
    """The weight of a row about to be chosen, beside `depth` weights that sum to 1."""
    return 1 / max(1, depth)


@inlined
def _mass(depth: int) -> float:
    """The sum of the weights with that row, rounded up."""
    return (min(1, depth) + new_weight(depth)) * (1 + slack(depth))


@inlined
def price_group(band: Band, state: State, depth: int, group: int, need: int) -> bool:
    """Seek weights that refute members or close columns. Returns whether a member is left.

    Each round works against the member with the most to spare, but its weights judge them all.
    The best weights are kept, with the prices that they give.
    """
    ceilings, zero = load(state.ceilings, depth, 0), splat(0.0)
    blocks = state.open_masks.shape[2]
    if depth == 0 or not state.status[RULES] & PRICES:
        store(state.priced_loads, depth, 0, zero)
        for block in range(blocks):
            prices = select(state.open_masks[depth, group, block], zero, splat(CLOSED))
            store(state.prices, depth, LANES * block, prices)
        return True
    _close_overloading_columns(band, state, depth, group)
    for place in range(depth):
        state.trial_weights[place] = state.weights[depth, group, place]
    top = greatest(select(state.alive[depth], ceilings, zero))
    threshold, tightest = min(top, 2.5 * top / need), CLOSED
    rounds = 0
    while rounds < _ROUNDS + bit_count(state.alive[depth]) // 2:
        rounds += 1
        priced_loads = _try_weights(band, state, depth, group)
        least, threshold = cheapest(state.scratch, blocks, need, threshold, top)
        spare = ceilings - priced_loads - splat(least)
        state.alive[depth] &= ~less(spare, zero)
        if not state.alive[depth]:
            return False
        most_spare = greatest(select(state.alive[depth], spare, zero))
        # A column above the threshold takes the place of one below it, and that must be spared.
        dearest = splat((threshold + most_spare) * BLUR)
        for block in range(blocks):
            prices = load(state.scratch, TRIAL_PRICES, LANES * block)
            state.open_masks[depth, group, block] &= ~less(dearest, prices)
            if most_spare < tightest:
                store(state.prices, depth, LANES * block, prices)
        if most_spare < tightest:
            tightest, state.threshold[depth] = most_spare, threshold
            store(state.priced_loads, depth, 0, priced_loads)
            for place in range(depth):
                state.weights[depth, group, place] = state.trial_weights[place]
        if threshold == 0 or depth == 1:
            break
        lane = lowest_bit(state.alive[depth] & ~less(spare, splat(most_spare)))
        _reweigh(band, state, depth, group, lane, threshold, most_spare)
    return True


@inlined
def _close_overloading_columns(band: Band, state: State, depth: int, group: int) -> None:
    """Close each column that, by itself, overloads a chosen row in every member."""
    ceilings = load(state.ceilings, depth, 0)
    for place in range(depth):
        rooms = ceilings - load(state.member_loads, place, 0)
        room = splat(greatest(select(state.alive[depth], rooms, splat(0.0))))
        row = state.chosen_rows[depth, group, place]
        for block in range(state.open_masks.shape[2]):
            costs = load(band.rough, row, LANES * block)
            state.open_masks[depth, group, block] &= ~less(room, costs)


@inlined
def _try_weights(band: Band, state: State, depth: int, group: int) -> Any:
    """Make the trial weights sum to 1, and price the columns. Returns the priced loads."""
    weights, mass, priced_loads = state.trial_weights, 0.0, splat(0.0)
    for place in range(depth):
        mass += weights[place]
    share = 1 / mass
    for place in range(depth):
        weights[place] *= share
        priced_loads = priced_loads + splat(weights[place]) * load(state.member_loads, place, 0)
    for block in range(state.open_masks.shape[2]):
        prices = splat(0.0)
        for place in range(depth):
            costs = load(band.rough, state.chosen_rows[depth, group, place], LANES * block)
            prices = prices + splat(weights[place]) * costs
        prices = select(state.open_masks[depth, group, block], prices, splat(CLOSED))
        store(state.scratch, TRIAL_PRICES, LANES * block, prices)
    return priced_loads


@inlined
def _reweigh(
    band: Band, state: State, depth: int, group: int, lane: int, threshold: float, spare: float
) -> None:
    """Move weight toward the rows that the cheapest columns would load most, in one member."""
    zero, limit = splat(0.0), splat(threshold)
    ceiling = double(state.ceilings[depth, lane])
    mean, rate = ceiling - spare, 1 / ceiling
    for place in range(depth):
        row, added = state.chosen_rows[depth, group, place], zero
        for block in range(state.open_masks.shape[2]):
            prices = load(state.scratch, TRIAL_PRICES, LANES * block)
            added = added + where_less(prices, limit, load(band.rough, row, LANES * block), zero)
        excess = (double(state.member_loads[place, lane]) + total(added) - mean) * rate
        step = 1 + min(1.0, max(-0.7, excess))
        state.trial_weights[place] = state.trial_weights[place] * step * step + 1e-3


@inlined
def cheapest(scratch: Any, blocks: int, need: int, guess: float, top: float) -> tuple[float, float]:
    """A lower bound on the sum of the `need` least trial prices, and the threshold τ behind it.

    For any τ that sum is at least need·τ − Σ max(0, τ − price), with equality if `need` prices
    are below τ. So τ is sought by bisection from `guess`. Prices above `top` count as equal.
    """
    low, high, stride = 0.0, 2 * top, 1.12
    threshold, free = max(guess, 1e-9 * top), 0
    for block in range(blocks):
        free += LANES - bit_count(less(splat(0.0), load(scratch, TRIAL_PRICES, LANES * block)))
    if free >= need:
        return 0.0, 0.0
    while high - low > 1e-3 * threshold:
        below = 0
        for block in range(blocks):
            below += bit_count(less(load(scratch, TRIAL_PRICES, LANES * block), splat(threshold)))
        if below == need:
            break
        low, high = (threshold, high) if below < need else (low, threshold)
        threshold = min(max((low + high) / 2, threshold / stride), threshold * stride)
        stride = min(stride * stride, 1e3)
    saved = splat(0.0)
    for block in range(blocks):
        prices = load(scratch, TRIAL_PRICES, LANES * block)
        saved = saved + larger(splat(threshold) - prices, splat(0.0))
    error = slack(blocks)
    return max(0.0, need * threshold * (1 - error) - total(saved) * (1 + error)), threshold


@inlined
def screen_rows(band: Band, state: State, depth: int, need: int, start: int) -> int:
    """For the 32 rows from `start` on, the mask of those that pass a quick test for coming next.

    Such a row needs a witness, and some member must afford the price of that column and of the
    `need − 1` before it, which load the row too. That is bounded as in `cheapest`, with a guess
    for τ. Each row's strongest open entry is left in `scratch`.
    """
    zero, weight = splat(0.0), splat(new_weight(depth))
    high, low = state.group_high[depth], splat(state.group_low[depth] / BLUR)
    threshold = state.threshold[depth] + 1.5 * new_weight(depth) * high / need
    strongest, saved, own_price = zero, zero, splat(CLOSED)
    for i in range(state.open_count[depth]):
        column = state.open_columns[depth, i]
        costs, price = load(band.rough_by_column, column, start), splat(state.prices[depth, column])
        strongest = larger(strongest, costs)
        own_price = where_less(costs, low, own_price, smaller(own_price, price))
        saved = saved + larger(splat(threshold) - price - weight * costs, zero)
    store(state.scratch, STRONGEST, start, strongest)
    witnessing = less(low, strongest) & (1 << min(LANES, len(band.cost) - start)) - 1
    if not state.status[RULES] & PRICES:
        return witnessing
    error = slack(state.open_count[depth])
    earlier = splat((need - 1) * threshold * (1 - error)) - saved * splat(1 + error)
    spare = splat(_mass(depth)) * load(state.ceilings, depth, 0) - load(
        state.priced_loads, depth, 0
    )
    most_spare = greatest(select(state.alive[depth], spare, zero))
    return witnessing & ~less(splat(most_spare), larger(earlier, zero) + own_price)


@inlined
def price_before(band: Band, state: State, depth: int, row: int, count: int) -> float:
    """The least price of `count` columns that come before `row`, with that row weighed in."""
    group, weight, top = state.next_group[depth] - 1, new_weight(depth), state.group_high[depth]
    blocks = state.open_masks.shape[2]
    for block in range(blocks):
        start = LANES * block
        costs = load(band.rough, row, start)
        bearable = state.open_masks[depth, group, block] & ~less(splat(top), costs)
        prices = load(state.prices, depth, start) + splat(weight) * costs
        store(state.scratch, TRIAL_PRICES, start, select(bearable, prices, splat(CLOSED)))
    guess = min(top, state.threshold[depth] + weight * top / (count + 1))
    return cheapest(state.scratch, blocks, count, guess, 2 * top)[0]


@inlined
def affordable(band: Band, state: State, depth: int, price: float, witness: float) -> int:
    """The mask of the members that can take on `price`, and one more row with this witness."""
    ceilings = smaller(load(state.ceilings, depth, 0), splat(witness * BLUR - band.gap))
    priced_loads = load(state.priced_loads, depth, 0) + splat(price)
    return state.alive[depth] & ~less(splat(_mass(depth)) * ceilings, priced_loads)
