"""The proof of an upper bound, for a certificate that already has its lower one.

The dimension is a maximum over *cases*: the steps, and the bases if any base is allowed. Each case
yields proofs of ever lower bounds. The one with the highest bound goes next, so whenever the work
ends the whole bound is as low as it could be.
"""

import heapq
import json
import math
from collections import Counter
from typing import Any, NamedTuple

from beopt._checker import checker
from beopt._checker.checker import Claim, Space, Table, TooLarge
from beopt._proofs.determinant import determinant_proof
from beopt._proofs.effort import Effort, Proof, Proofs
from beopt._proofs.regions import InquiringClaim
from beopt._proofs.sets import set_proofs
from beopt._proofs.tables import table_proofs
from beopt._runtime.budget import Budget, Stop

_CASE_BYTES = 50  # of a case that is only counted
_HELD_ENTRIES = 4_000_000  # of the tables that are being worked on at one time
_COMPARED_ENTRIES = 10_000  # a table up to this size is compared with those of other cases
_MOST_PIECES = 500  # with more greedy patterns, the next values are only kept to their box
_FEW_LAWS, _FEW_BITS = 16, 4  # so few are searched before a determinant bound would be found


class Proven(NamedTuple):
    """`upper` and `proof` are None if some case has no bound. `stop` says why the aim is unmet."""

    upper: int | None
    proof: dict[str, Any] | None
    stop: Stop | None


def prove_upper(document: dict[str, Any], aim: int, budget: Budget, room: int) -> Proven:
    """Prove a bound of `aim`, or the least above it that the budget and `room` bytes allow."""
    writer = _Writer(document, Effort(aim, budget, room))
    with budget.guard():
        try:
            writer.run()
        except TooLarge:  # even to count
            return Proven(None, None, Stop.SIZE_LIMIT)
    return writer.outcome()


class _Writer:
    def __init__(self, document: dict[str, Any], effort: Effort) -> None:
        self._document, self._effort, self._room = document, effort, effort.room
        self._proofs: list[Proof | None] = [None]
        self._sizes: Counter[int] = Counter()  # of the proofs, in bytes
        self._stop: Stop | None = None
        self._held: dict[int, int] = {}  # the entries of each table in use, by case
        self._first_with: dict[Any, int] = {}  # the first case with each small table

    def run(self) -> None:
        # Reading and counting may go on into the grace after the limit.
        self._claim = claim = InquiringClaim(self._document)
        self._cases = list(checker.cases(claim))
        self._proofs = [None] * len(self._cases)
        self._room -= _CASE_BYTES * len(self._cases)
        for index, case in enumerate(self._cases):
            if (size := checker.size_bound(claim, *case)) is not None:
                self._proofs[index] = {"rule": "size", "bound": size}
        claim.pace = self._effort.budget.check
        queue = [(-self._bound(i), i, self._improvements(i)) for i in range(len(self._cases))]
        heapq.heapify(queue)
        while queue and -queue[0][0] > self._effort.aim:
            _, index, proofs = heapq.heappop(queue)
            going = self._improve(index, proofs)
            while going and sum(self._held.values()) > _HELD_ENTRIES:  # finish it, to free memory
                going = self._improve(index, proofs)
            if going:
                heapq.heappush(queue, (-self._bound(index), index, proofs))
            else:
                self._held.pop(index, None)

    def _improve(self, index: int, proofs: Proofs) -> bool:
        """Take the next proof of a case. Returns whether to go on with it."""
        effort, shared = self._effort, len(json.dumps(self._claim.evidence()))
        effort.room = self._room - shared + self._sizes[index]
        try:
            proof = next(proofs)
            checker.at_most(size := len(json.dumps(proof)), effort.room, "the size of the proof")
        except (StopIteration, TooLarge) as end:
            self._stop = end.value if isinstance(end, StopIteration) else Stop.SIZE_LIMIT
            effort.aim = max(effort.aim, self._bound(index))  # no other case need come lower
            return False
        if proof["bound"] < self._bound(index) or proof["rule"] == "same":
            self._room -= size - self._sizes[index]
            self._proofs[index], self._sizes[index] = proof, size
        return proof["rule"] != "same" and self._bound(index) > effort.aim

    def _bound(self, index: int) -> Any:
        proof = self._proofs[index]
        return math.inf if proof is None else proof["bound"]

    def _improvements(self, index: int) -> Proofs:
        h, base = self._cases[index]
        if not self._claim.functions.is_listed:
            return (yield from _continuous_proofs(self._claim, h, self._effort))
        table = Table(self._claim, h, base)
        self._held[index] = sum(map(len, table.cost))
        if self._held[index] <= _COMPARED_ENTRIES:
            first = self._first_with.setdefault((table.low, *map(tuple, table.cost)), index)
            if first != index and self._proofs[first]:
                yield {"rule": "same", "bound": self._bound(first), "case": first}
        return (yield from table_proofs(table, self._effort))

    def outcome(self) -> Proven:
        stop, proofs = self._effort.budget.stop or self._stop, self._proofs
        for proof in filter(None, proofs):
            if proof["rule"] == "same":
                proof["bound"] = self._bound(proof["case"])
        upper = max(map(self._bound, range(len(proofs))))
        if upper == math.inf:
            return Proven(None, None, stop)
        return Proven(upper, {"cases": proofs} | self._claim.evidence(), stop)


def _continuous_proofs(claim: Claim, h: int, effort: Effort) -> Proofs:
    """From the cheapest argument to the sharpest."""
    if claim.family in ("greedy", "policies") and _policy_bits(claim, h) > _FEW_BITS:
        # This bound needs no list of the laws, of which there may be too many.
        points = Space(claim, h, claim.point_masses(h))
        yield from _by_determinant(points, True, effort)
    space = Space(claim, h, claim.laws(h))
    usable = sum(size > claim.eps for size in space.sizes)
    band: dict[str, Any] = {"facts": [], "cores": [], "limits": []}
    yield {"rule": "sets", "bound": usable, "by_pattern": False, "cuts": [], "bands": [band]}
    if usable > _FEW_LAWS:
        yield from _by_determinant(space, False, effort)
    by_pattern = space.has_next and claim.functions.kind != "tabular"
    try:
        few = len(space.pieces(by_pattern)) <= _MOST_PIECES
    except TooLarge:
        few = False
    return (yield from set_proofs(space, by_pattern and few, effort))


def _policy_bits(claim: Claim, h: int) -> float:
    """log₂ of the number of ways to act up to step h."""
    return math.log2(claim.actions) * sum(len(claim.reachable(step)) for step in range(h + 1))


def _by_determinant(space: Space, by_points: bool, effort: Effort) -> Proofs:
    try:
        proof = determinant_proof(space, by_points, effort.budget) if space.vectors else None
    except TooLarge:
        return Stop.SIZE_LIMIT
    if proof:
        yield proof
    return None
