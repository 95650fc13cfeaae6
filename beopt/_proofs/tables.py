"""Proofs for one table: which lengths to refute, and from which end."""

import math

from beopt._checker.checker import Table
from beopt._proofs.backward import backward, backward_key
from beopt._proofs.effort import Effort, Proof, Proofs
from beopt._proofs.forward import forward, forward_key
from beopt._proofs.refutation import Refutation
from beopt._runtime.budget import Stop

_BRIEF_WORK = 1_000  # in checks of the budget
_TURN = 20  # steps
_FAVOUR = 5  # the share of the work that goes to the likelier direction, against 1
_FULL_FAVOUR = 25  # the same, in a table with hardly a 0


def table_proofs(table: Table, effort: Effort) -> Proofs:
    """Count, try the aim briefly, and then come down to it by halves.

    A length is far easier to refute than the one below it, so the way down adds little, and leaves
    a good bound if time runs out.
    """
    left = table.tidy(table.root(1))
    bound = 0 if left is None else len(left.columns)
    bound = min(bound, len(left.rows)) if left and not table.each else bound
    yield {"rule": "table", "bound": bound, "steps": ["count"]}
    aim, stop = effort.aim, None
    trial, most_work = aim, float(_BRIEF_WORK)
    while bound > aim:
        attempt = _race(table, trial + 1, effort, most_work)
        if attempt and attempt.done:
            bound = trial
            yield _proof(attempt, bound)
        elif attempt or most_work == math.inf:  # a longer sequence exists, or the file is full
            aim, stop = trial + 1, None if attempt else Stop.SIZE_LIMIT
        trial, most_work = (aim + bound) // 2, math.inf
    return stop


def _proof(attempt: Refutation, bound: int) -> Proof:
    return {"rule": "table", "bound": bound, "steps": attempt.steps()}


def _race(table: Table, length: int, effort: Effort, most_work: float) -> Refutation | None:
    """The first attempt to refute or to reach the length. None if they outgrow their limits."""
    root, budget = table.root(length), effort.budget
    zeros, entries = sum(row.count(0) for row in table.cost), sum(map(len, table.cost))
    sparse, favour = 2 * zeros > entries, _FULL_FAVOUR if 20 * zeros < entries else _FAVOUR
    shares = {Refutation(table, root, backward, backward_key): 1 if sparse else favour}
    if not table.each:  # there, no column removes a row
        shares[Refutation(table, root, forward, forward_key)] = _FAVOUR if sparse else 1
    work, end = dict.fromkeys(shares, 0.0), budget.checks + most_work
    while work and budget.checks < end:
        attempt, before = min(work, key=work.__getitem__), budget.checks
        attempt.advance(_TURN)
        work[attempt] += (budget.checks - before) / shares[attempt]
        if attempt.size > effort.room or not attempt.fits:
            del work[attempt], shares[attempt]
        elif attempt.done or attempt.solved:
            return attempt
    return None
