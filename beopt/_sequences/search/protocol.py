"""What a search kernel and its caller have in common.

A kernel is called as `kernel(band, state, steps)`. It goes on from where `state` left off, and
returns after at most `steps` steps. So a search takes one course however it is cut into calls.
"""

from typing import NamedTuple

import numpy as np

# What a kernel returns. After FOUND it can be called again, and goes on to the next sequence.
EXHAUSTED, FOUND, PAUSED = range(3)

# The first fields of every `state.status`: those of its task, the steps so far, and the number of
# elements that the current position has chosen.
LENGTH, RULES, TRUSTS_LOADS, STEPS, DEPTH = range(5)
OWN_FIELDS = 5  # where the fields of one search begin


class Task(NamedTuple):
    """Find a sequence of `length`, pruning by `rules`.

    Loads are rounded down, so a kernel misses no sequence but may offer one that fails in
    rationals. If it `trusts_loads`, it may also drop a position for one whose rounded loads are no
    greater. Its "none" is then still true, but only as long as it has offered nothing.
    """

    length: int
    rules: int
    trusts_loads: bool

    def new_status(self, fields: int) -> np.ndarray:
        status = np.zeros(fields, np.int64)
        status[[LENGTH, RULES, TRUSTS_LOADS]] = self
        return status
