"""The pattern program as a Pyomo model."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from beopt._optimism.relaxation import Relaxation


def pattern_model(relaxation: Relaxation) -> Any:
    """`theta[h, i]` are the parameters, `worth[h, s]` is V, and `greedy[h, s, a]` the pattern.

    For a tabular class i is the pair s·A + a. Entries that nothing depends on are left out.
    """
    program, tabular = relaxation.program, relaxation.is_box
    places = list(zip(relaxation.steps.tolist(), relaxation.states.tolist()))
    model = pyo.ConcreteModel(name="optimistic_step")
    model.theta = pyo.Var(
        [
            (h, i)
            for h, layer in enumerate(relaxation.layers)
            for i in (layer.pairs.tolist() if tabular else range(layer.on_theta.shape[1]))
        ]
    )
    model.worth = pyo.Var(places)
    choices = np.argwhere(relaxation.open).tolist()
    model.greedy = pyo.Var([(*places[state], a) for state, a in choices], domain=pyo.Binary)
    x = [*model.theta.values(), *model.worth.values(), *model.greedy.values()]
    for variable, low, high in zip(x, program.lower.tolist(), program.upper.tolist()):
        variable.bounds = low, high

    def linear(row: np.ndarray) -> Any:
        return pyo.quicksum(float(row[i]) * x[i] for i in np.flatnonzero(row))

    model.optimism = pyo.Objective(expr=linear(program.objective), sense=pyo.maximize)
    model.rows = pyo.ConstraintList()
    possible = bool(relaxation.root.any(axis=1).all())
    for row, low, high in zip(
        program.matrix, program.row_lower.tolist(), program.row_upper.tolist()
    ):
        if row.any():
            model.rows.add(
                (low if low > -np.inf else None, linear(row), high if high < np.inf else None)
            )
        elif not low <= 0 <= high:  # writers drop constant rows, even impossible ones
            possible = False
    if not possible:
        model.rows.add(x[-1] >= x[-1].ub + 1)
    return model
