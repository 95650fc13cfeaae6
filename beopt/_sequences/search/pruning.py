"""The combinatorial pruning rules of the search. `state.Rule` gives the reason for each."""

from beopt._sequences.search.prices import ABOVE
from beopt._sequences.search.state import (
    ENTRY_LOW,
    EXPLORED,
    HIGH,
    LOW,
    MEMORY_SLOT,
    OPEN,
    REJECTED,
    REJECTED_BEFORE,
    STRONGEST,
    Band,
    Stack,
)
from beopt._solvers.compiler import inlined


@inlined
def least_load(band: Band, stack: Stack, row: int, most: int, high: float) -> tuple[int, float]:
    """How many open columns, up to `most`, fit below `high` on a row, and a bound on their load."""
    taken, load, bound = 0, 0.0, 0.0
    for i in range(band.order.shape[1]):
        if taken == most:
            break
        column = band.order[row, i]
        opened = stack.is_open[column]
        cost = band.cost[row, column]
        load += band.least[row, column] * opened
        if cost >= high or load >= high:
            break
        bound = cost
        taken += opened
    return taken, max(bound, load)


@inlined
def deadlines_met(band: Band, stack: Stack, depth: int, need: int) -> bool:
    """Hall's condition. A row's deadline is the last place at which it could be a witness."""
    count, low = stack.counts[depth, OPEN], stack.levels[depth, LOW]
    rows_due, columns_due, column_deadline = 0, 1, 2
    live = 0
    for row in range(len(band.cost)):
        live += int(stack.scratch[STRONGEST, row] * ABOVE > low)
    if depth > 1 and live >= 2 * need:
        return True  # with so many rows to spare the test almost never pays
    for i in range(max(count, need + 1)):
        for kind in range(3):
            stack.deadlines[kind, i] = 0
    for row in range(len(band.cost)):
        if stack.scratch[STRONGEST, row] * ABOVE <= low:
            continue
        strongest = 0.0
        for i in range(count):
            strongest = max(strongest, band.cost[row, stack.columns[depth, i]])
        if strongest <= low:
            continue
        high = min(strongest, stack.levels[depth, HIGH])
        deadline = least_load(band, stack, row, need - 1, high)[0] + 1
        stack.deadlines[rows_due, deadline] += 1
        for i in range(count):
            due = deadline * int(band.cost[row, stack.columns[depth, i]] > low)
            stack.deadlines[column_deadline, i] = max(stack.deadlines[column_deadline, i], due)
    for i in range(count):
        stack.deadlines[columns_due, stack.deadlines[column_deadline, i]] += 1
    rows, columns = 0, 0
    for place in range(need, 0, -1):
        rows += stack.deadlines[rows_due, place]
        columns += stack.deadlines[columns_due, place]
        if min(rows, columns) <= need - place:
            return False
    return True


@inlined
def dominated(band: Band, stack: Stack, depth: int, row: int, column: int) -> bool:
    """Whether an explored sibling allows as high a scale, and loads no row more."""
    cost = band.cost
    high = min(stack.levels[depth, HIGH], cost[row, column])
    for sibling in range(stack.counts[depth, EXPLORED]):
        other_row = stack.explored[depth, sibling, 0]
        other_column = stack.explored[depth, sibling, 1]
        if cost[other_row, other_column] < high:
            continue
        r = 0
        while r < depth and cost[stack.row[r], other_column] <= cost[stack.row[r], column]:
            r += 1
        if r < depth:
            continue
        for i in range(stack.counts[depth, OPEN] if other_row != row else 0):
            own = cost[row, stack.columns[depth, i]]
            if (own < high) & (own < cost[other_row, stack.columns[depth, i]]):
                break
        else:
            return True
    return False


@inlined
def is_free(band: Band, stack: Stack, depth: int, row: int, column: int) -> bool:
    """Whether the pair keeps the scale, loads no chosen row, and accepts all other columns."""
    if band.cost[row, column] < stack.levels[depth, HIGH]:
        return False
    for r in range(depth):
        if band.cost[stack.row[r], column] > 0:
            return False
    others = 0.0
    for i in range(stack.counts[depth, OPEN]):
        if stack.columns[depth, i] != column:
            others += band.cost[row, stack.columns[depth, i]]
    return others <= stack.levels[depth, LOW] * band.shrink


@inlined
def remembered(band: Band, stack: Stack, depth: int, need: int) -> bool:
    """Whether these open columns failed before. Prepares the node for `remember`."""
    count = stack.counts[depth, OPEN]
    for r in range(depth):
        for i in range(count):
            if band.cost[stack.row[r], stack.columns[depth, i]] > 0:
                return False
    words = stack.memory_key.shape[1]
    for word in range(words):
        stack.memory_key[depth, word] = 0
    for i in range(count):
        column = int(stack.columns[depth, i])
        stack.memory_key[depth, column // 62] |= 1 << (column % 62)
    slot, slots = 0, len(stack.memory_sets)
    for word in range(words):
        slot = (slot * 31 + stack.memory_key[depth, word] % 1_000_000_007) % slots
    stack.counts[depth, MEMORY_SLOT] = slot
    stack.counts[depth, REJECTED_BEFORE] = stack.status[REJECTED]
    stack.levels[depth, ENTRY_LOW] = stack.levels[depth, LOW]
    for word in range(words):
        if stack.memory_sets[slot, word] != stack.memory_key[depth, word]:
            return False
    return (
        stack.memory_facts[slot, 0] <= stack.levels[depth, LOW]
        and stack.memory_facts[slot, 1] >= stack.levels[depth, HIGH]
        and stack.memory_facts[slot, 2] <= need
    )


@inlined
def remember(stack: Stack, depth: int, need: int) -> None:
    slot = stack.counts[depth, MEMORY_SLOT]
    # A sequence rejected in rationals may have failed on the chosen rows, not on these columns.
    if slot < 0 or stack.counts[depth, REJECTED_BEFORE] != stack.status[REJECTED]:
        return
    for word in range(stack.memory_key.shape[1]):
        stack.memory_sets[slot, word] = stack.memory_key[depth, word]
    stack.memory_facts[slot, 0] = stack.levels[depth, ENTRY_LOW]
    stack.memory_facts[slot, 1] = stack.levels[depth, HIGH]
    stack.memory_facts[slot, 2] = need
