"""A region that beopt does not have, to show that the solvers need nothing but the protocol."""

import math
from fractions import Fraction

import numpy as np

from beopt._exact.arrays import rational_array
from beopt._model.classes.parametric import Features
from beopt._model.classes.structure import FunctionClass
from beopt._model.regions.region import Constraints, Inequalities, Region


class Triangle(Region):
    """θ ≥ corner, with Σ (θ − corner) ≤ size. It is not symmetric, and need not hold 0."""

    def __init__(self, corner, size):
        self.corner, self.size = np.array([Fraction(x) for x in corner]), Fraction(size)
        self.vertices = self.corner + self.size * np.array([[0, 0], [1, 0], [0, 1]])

    @property
    def constraints(self):
        slope = np.array([[Fraction(1)] * 2]), np.array([self.corner.sum() + self.size])
        return Constraints(self.corner, self.corner + self.size, Inequalities(*slope))

    @property
    def centre(self):
        return self.corner + self.size / 3

    def support(self, directions):
        return directions.dot(self.vertices.T).max(axis=-1)


class ToyClass(FunctionClass):
    """f_h = φ·θ_h with θ_h in `triangles[h]`. `features` is (S, A, 2) or (H, S, A, 2)."""

    kind = "toy"

    def __init__(self, features, triangles):
        self.triangles = tuple(triangles)
        self._structure = Features(rational_array(features, "features"), self.triangles)
        self.shape = self._structure.shape

    def corner_layers(self, h):
        """The three layers whose convex hull is F_h, (3, S, A)."""
        layers = [self._structure.layer(h, vertex) for vertex in self.triangles[h].vertices]
        return np.stack(layers).reshape(3, *self.shape[1:])

    def log_covering_number(self, radius):
        spreads = (np.ptp(self.corner_layers(h), axis=0).max() for h in range(self.shape[0]))
        return 2 * sum(math.log(1 + 2 * spread / Fraction(radius)) for spread in spreads)
