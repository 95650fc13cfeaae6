"""What the writers of one proof share: the aim, and the time and the room that are left."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from beopt._runtime.budget import Budget, Stop

Proof = dict[str, Any]  # one entry of "cases" in a certificate; it has a "rule" and a "bound"

# Proofs of ever lower bounds for one case. The value returned says why they stop above the aim.
Proofs = Generator[Proof, None, Stop | None]


@dataclass
class Effort:
    """`aim` is the bound to be proven. `room` is the number of bytes left for one case."""

    aim: int
    budget: Budget
    room: int
