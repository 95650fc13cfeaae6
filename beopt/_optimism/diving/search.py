"""Runs the depth-first search, which gives a bound and a promising pattern."""

from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats
from beopt._optimism.diving import kernel, state
from beopt._optimism.incumbent import Incumbent
from beopt._optimism.relaxation import Relaxation
from beopt._runtime.budget import Budget

_FEW_PATTERNS = 2**18  # so few are solved by the general search before a kernel could be loaded
_MOST_CELLS = 2**24  # of the inverses, one for each depth
_WIDEST = 1e4  # in units; in a wider box, rounding would take up the gap
_CELLS_IN_A_CALL = 2**21  # of the inverses of its nodes
_DELAY_DISCOUNT = 0.3


def is_suited(relaxation: Relaxation) -> bool:
    program, counts = relaxation.program, relaxation.root.sum(axis=1)
    return bool(
        not program.cones
        and counts.all()
        and np.log(counts).sum() > np.log(_FEW_PATTERNS + 0.5)
        and ((counts > 1).sum() + 1) * (relaxation.values[-1] + 1) ** 2 <= _MOST_CELLS
        and max(-program.lower.min(), program.upper.max()) <= _WIDEST
    )


class Dive(NamedTuple):
    scores: Floats | None  # f at the best point seen, if that seems better than the incumbent
    finished: bool


def dive(relaxation: Relaxation, best: Incumbent, budget: Budget, nodes: int) -> Dive:
    """Search about `nodes` nodes, and cap `best` with what they prove."""
    model = state.new_model(relaxation, _DELAY_DISCOUNT)
    work, gap = state.new_work(model, best.value, best.upper), best.pruning_gap
    stride, depth = 1 + _CELLS_IN_A_CALL // len(model.low) ** 2, 0
    with budget.guard():
        while depth >= 0 and work.counts[state.NODES] < nodes:
            budget.check()
            if kernel.dive.ready((model, work, stride, gap), small=False):
                depth = kernel.dive(model, work, stride, gap)
                best.cap(_bound(work))
    best.nodes += int(work.counts[state.NODES])
    scores = relaxation.action_values[..., : len(model.low)] @ work.best_x
    return Dive(scores if work.counts[state.FOUND] else None, depth < 0)


def _bound(work: state.Work) -> float:
    """On the nodes that were left, the next one, and the children that are waiting."""
    depth, settled = work.counts[state.DEPTH], work.bounds[state.SETTLED]
    unfinished = (work.waiting > -np.inf).any(axis=1) | (np.arange(len(work.bound)) == depth)
    return float(work.bound[unfinished].max(initial=settled))
