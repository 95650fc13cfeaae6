"""A region that beopt does not have, to show that the solvers need nothing but the protocol."""

from fractions import Fraction

import numpy as np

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
