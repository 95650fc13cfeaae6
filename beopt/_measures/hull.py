"""The directions in which a region extends. A polytope may be flat, and a box may fix entries."""

import numpy as np

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact
from beopt._model.regions.region import Region


def projector(region: Region) -> Exact:
    """The orthogonal projection onto the span of all differences θ − θ′ within the region.

    >>> from beopt._model.regions.box import Box
    >>> projector(Box(2, [0, 1], [1, 1])).astype(int).tolist()
    [[1, 0], [0, 0]]
    """
    limits = region.constraints
    identity = arrays.zeros((region.width, region.width)) + np.eye(region.width, dtype=int)
    equalities = identity[limits.low == limits.high]
    if limits.inequalities is not None:
        matrix, ends = limits.inequalities
        tight = matrix.dot(region.centre) == ends  # what is tight everywhere is tight there
        if tight.any():
            constant = -region.support(-matrix[tight]) == ends[tight]
            equalities = np.vstack([equalities, matrix[tight][constant]])
    if not len(equalities):
        return identity
    return identity - linalg.product(linalg.pseudo_inverse(equalities), equalities)
