"""Shrinks the big-M values of a relaxation to what its own optima allow."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from beopt._exact.arrays import Floats
from beopt._optimism.relaxation import Relaxation
from beopt._runtime.budget import Budget
from beopt._solvers.highs import LinearSolver


def tighten(relaxation: Relaxation, budget: Budget) -> None:
    """Last step first, so that each step gains from the one after it."""
    for h, layer in reversed(list(enumerate(relaxation.layers))):
        if not relaxation.root.any(axis=1).all():
            return
        if not relaxation.open[relaxation.steps == h].any():
            continue
        greatest, root = _optimiser(relaxation, budget), relaxation.root.copy()
        for local, state in enumerate(np.flatnonzero(relaxation.steps == h)):
            values = relaxation.action_values[state]
            for b, a in itertools.permutations(np.flatnonzero(root[state]), 2):
                if root[state, a] and root[state, b]:
                    lead = greatest(values[b] - values[a], layer.lead[local, b, a])
                    layer.lead[local, b, a], root[state, b] = lead, lead >= 0
            for a in np.flatnonzero(root[state]) if root[state].sum() > 1 else ():
                high = greatest(values[a], layer.high[local, a])
                layer.high[local, a] = high = max(layer.value_low[local], high)
                if relaxation.is_box:
                    layer.low[local, a] = min(high, -greatest(-values[a], -layer.low[local, a]))
        relaxation.root = root
        relaxation.rebuild()


def _optimiser(relaxation: Relaxation, budget: Budget) -> Callable[[Floats, float], float]:
    """A function that improves a known bound on a linear expression."""
    program, root = relaxation.program, relaxation.root
    linear = None if program.cones else LinearSolver(program)
    points: list[Floats] = []

    def greatest(objective: Floats, known: float) -> float:
        if any(objective @ x >= known - 0.02 * abs(known) for x in points):
            return known  # an earlier optimum shows that there is little to gain
        if linear:
            linear.aim(objective)
            solution = linear.solve(program.upper, budget)
        else:
            solution = relaxation.solve_restricted(
                replace(program, objective=objective), root, budget
            )
        if solution.x is not None:
            points.append(solution.x)
        return min(known, solution.bound)

    return greatest
