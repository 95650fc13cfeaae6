"""Scoring a learner against the true MDP, within a time limit even when the fractions are long."""

import math
from fractions import Fraction

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Indices
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.long_numbers import difference
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.problem import FunctionClass

_EXACT_BITS = 4_000  # of a step's common denominator
_KEPT_BITS = 500


def suboptimality(mdp: MDP, policy: Indices) -> Fraction:
    return difference(mdp.optimal_value, mdp.policy_value(policy))


def optimal_q_for(mdp: MDP, functions: FunctionClass) -> Exact | None:
    """Q*, to be tested for membership in subsets of the class.

    For a listed class it is exact, or None from the first layer that the class lacks. For a
    continuous one, values with very long denominators are rounded to 150 digits.
    """
    q, values = arrays.zeros(mdp.shape), arrays.zeros(mdp.shape[1])
    for h in reversed(range(mdp.shape[0])):
        q[h] = dynamics_of(mdp)[h].backup(values).reshape(mdp.shape[1:])
        values = q[h].max(axis=1)
        if isinstance(inner := structure(functions), Listed):
            if not any(np.array_equal(layer, q[h]) for layer in inner.layers[h]):
                return None
        elif arrays.common_denominator(values, _EXACT_BITS) is None:
            values = _shortened(values)
    return arrays.frozen(q)


def _shortened(values: Exact) -> Exact:
    bits = max(x.numerator.bit_length() - x.denominator.bit_length() for x in values if x)
    unit = Fraction(2) ** (bits - _KEPT_BITS)
    return arrays.objects(math.floor(value / unit) * unit for value in values)
