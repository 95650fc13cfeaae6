"""The Bellman closure of a listed class."""

import numpy as np

from beopt._errors import InputError
from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact
from beopt._exact.table import number_bytes
from beopt._model.classes.finite import ProductClass
from beopt._model.classes.listed import Listed, layer_key
from beopt._model.classes.structure import FunctionClass, mark_class_rounded, structure
from beopt._model.mdp import MDP, dynamics_of, mdp_precision
from beopt._model.problem import check_problem

_MOST_BYTES = 2**28  # of the layers that are added


def bellman_closure(mdp: MDP, functions: FunctionClass) -> ProductClass:
    """The least complete `ProductClass` that holds the finite or product class `functions`.

    Its layers are G_h = F_h ∪ T_h G_{h+1}, from G_H = {0}. So it is complete, and it holds Q*. In
    each step the distinct layers of `functions` come first, in their order. With n layers a step,
    G_h has at most n·(H − h) + 1. A closure that passes the limits on a class's size is refused.

    >>> from beopt import FiniteClass
    >>> mdp = MDP([[[1]]], [[1]], horizon=2)
    >>> closure = bellman_closure(mdp, FiniteClass([[[[5]], [[7]]]]))
    >>> [[int(layer[0, 0]) for layer in step] for step in closure.layers]
    [[5, 8, 2], [7, 1]]
    """
    check_problem(mdp, functions)
    given = structure(functions)
    if not isinstance(given, Listed):
        raise InputError(
            f"functions: only a finite or a product class has a listed closure, not a "
            f"{functions.kind} class; FiniteClass.from_formula lists one on a grid of parameters"
        )
    steps: list[Exact] = []
    values, room = [arrays.zeros(mdp.shape[1])], _MOST_BYTES
    for h in reversed(range(mdp.shape[0])):
        layers = {layer_key(layer): layer for layer in given.layers[h]}
        for following in values:
            target = dynamics_of(mdp)[h].backup(following).reshape(mdp.shape[1:])
            if (key := layer_key(target)) not in layers:
                layers[key] = target
                room -= sum(map(number_bytes, target.flat))
            _check_size(h, len(layers), len(steps[-1]) if steps else 1, room)
        steps.append(np.stack(list(layers.values())))
        values = list({layer_key(v): v for v in steps[-1].max(axis=2)}.values())
    closure = ProductClass(steps[::-1])
    for precision in (given.precision, mdp_precision(mdp)):
        mark_class_rounded(closure, precision)
    return closure


def _check_size(h: int, here: int, following: int, room: int) -> None:
    if room < 0:
        excess = f"the added layers take more than {_MOST_BYTES // 2**20} MiB"
    elif here * following > limits.ENTRIES:
        excess = (
            f"its {here:,} or more layers and the next step's {following:,} make more than "
            f"{limits.ENTRIES:,} pairs"
        )
    else:
        return
    raise InputError(
        f"the Bellman closure is too large: at step {h} {excess}; "
        "use fewer functions or a shorter horizon"
    )
