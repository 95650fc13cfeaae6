"""One small random problem for every kind of class, with the class described independently.

A continuous class is given by the layers whose convex hull is F_h. They are found here by trying
every choice of tight constraints, written from the definition of that kind.
"""

import itertools
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat
from toy_region import ToyClass, Triangle

import beopt
from beopt._exact.arrays import rational_array

SHAPE = HORIZON, STATES, ACTIONS = 2, 2, 2


class Case(NamedTuple):
    """`corners[h]` is (n, S, A). It is None for a listed class and for a round one."""

    mdp: beopt.MDP
    functions: object
    corners: list | None


def exact(values):
    return rational_array(values, "values")


def vertices(matrix, limits):
    """Of the polytope matrix·θ ≤ limits."""

    def flint(values):
        return fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in row] for row in values])

    matrix, limits, found = exact(matrix), exact(limits), set()
    for rows in map(list, itertools.combinations(range(len(matrix)), matrix.shape[1])):
        if (square := flint(matrix[rows])).det():
            solution = square.solve(flint(limits[rows, None])).entries()
            point = np.array([Fraction(int(x.p), int(x.q)) for x in solution])
            if (matrix.dot(point) <= limits).all():
                found.add(tuple(point))
    return np.array(sorted(found), dtype=object).reshape(-1, matrix.shape[1])


def _quarters(rng, low, high, size=None):
    return exact(rng.integers(low, high + 1, size)) / 4


def _features(rng, width=2):
    while True:
        features = _quarters(rng, -3, 4, (STATES, ACTIONS, width))
        if np.linalg.matrix_rank(features.reshape(-1, width).astype(float)) == min(width, 4):
            return features


def _images(features, thetas):
    return np.moveaxis(features.dot(np.transpose(thetas)), -1, 0)


def _tables(rows, gaps, low, high):
    """The corners of the tables between two bounds that have rows·f ≤ gaps."""
    axes = np.eye(STATES * ACTIONS, dtype=int)
    ends = [np.broadcast_to(bound, SHAPE[1:]).ravel().tolist() for bound in (high, -low)]
    found = vertices([*rows, *axes, *-axes], [*gaps, *ends[0], *ends[1]])
    return found.reshape(-1, STATES, ACTIONS)


_RISES = np.array([[-1, 0, 1, 0], [0, -1, 0, 1]])  # f(1, a) − f(0, a)


def _formula(rng, unit):
    features = _features(rng)

    def clipped(theta, h, s, a):
        return min(max(features[s, a].dot(theta) + Fraction(h, 4), 0), 1) * unit

    return beopt.FiniteClass.from_formula(clipped, [(1, 0), (0, 1), (1, 1), (-1, 2)], SHAPE), None


def _product(rng, unit):
    return beopt.ProductClass(_quarters(rng, 0, 4, (HORIZON, 3, STATES, ACTIONS)) * unit), None


def _box(rng, unit):
    high = _quarters(rng, 2, 6, HORIZON) * unit
    return beopt.TabularClass(SHAPE, 0, high), [_tables([], [], 0, top) for top in high]


def _box_by_pair(rng, unit):
    low = _quarters(rng, -1, 1, SHAPE) * unit
    high = low + _quarters(rng, 0, 4, SHAPE) * unit
    return beopt.TabularClass(SHAPE, low, high), [_tables([], [], *x) for x in zip(low, high)]


def _ball(norm, width=2):
    def build(rng, unit):
        features, radius = _features(rng, width), _quarters(rng, 3, 8, HORIZON) * unit
        axes = np.eye(width, dtype=int)
        thetas = [*axes, *-axes] if norm == 1 else list(itertools.product((-1, 1), repeat=width))
        corners = None if norm == 2 else [_images(features, thetas) * r for r in radius]
        return beopt.LinearClass(features, radius, norm, HORIZON), corners

    return build


def _polytope(rng, unit):
    """A quadrilateral at most, which often misses 0."""
    features, matrix = _features(rng), exact([[-1, 0], [1, -2], [1, 2], [-1, 1]])
    inside = _quarters(rng, -2, 3, (HORIZON, 2))
    limits = (inside.dot(matrix.T) + _quarters(rng, 1, 5, (HORIZON, 4))) * unit
    corners = [_images(features, vertices(matrix, ends)) for ends in limits]
    return beopt.PolytopeClass(features, matrix, limits), corners


def _simplex(rng, unit):
    """Mixtures of three layers: a flat polytope."""
    features = _features(rng, 3)
    matrix, limits = [*-np.eye(3, dtype=int), [1] * 3, [-1] * 3], [0, 0, 0, unit, -unit]
    corners = [np.moveaxis(features, -1, 0) * unit] * HORIZON
    return beopt.PolytopeClass(features, matrix, limits, HORIZON), corners


def _bounded(rng, unit):
    """The third feature is redundant."""
    features = np.dstack([exact(np.ones(SHAPE[1:], int)), _features(rng, 1)])
    design = features.reshape(-1, 2)
    corners = _images(features, vertices([*design, *-design], [unit] * 4 + [0] * 4))
    redundant = np.dstack([features, features.sum(axis=-1)])
    return beopt.PolytopeClass.bounded(redundant, 0, unit, HORIZON), [corners] * HORIZON


def _aggregated(rng, unit):
    groups = [[[0, 1], [1, 2]], [[0, 1], [0, 1]]]  # the second step has fewer
    shared = [[[0, 1, -1, 0]], _RISES]
    corners = [_tables([*x, *-np.array(x)], [0] * 2 * len(x), 0, unit) for x in shared]
    return beopt.PolytopeClass.aggregated(SHAPE, groups, 0, unit), corners


def _monotone(rng, unit):
    high = _quarters(rng, 2, 6, HORIZON) * unit
    corners = [_tables(-_RISES, [0, 0], 0, top) for top in high]
    return beopt.PolytopeClass.monotone(SHAPE, 0, high), corners


def _lipschitz(rng, unit):
    slope = _quarters(rng, 1, 2, 1)[0] / 2 * unit
    corners = _tables([*_RISES, *-_RISES], [slope] * 4, 0, unit)
    return beopt.PolytopeClass.lipschitz(SHAPE, slope, 0, unit), [corners] * HORIZON


def _toy(rng, unit):
    features = _features(rng)
    triangles = [Triangle(x * unit, 2 * unit) for x in _quarters(rng, -3, 1, (HORIZON, 2))]
    functions = ToyClass(features, triangles)
    return functions, [functions.corner_layers(h) for h in range(HORIZON)]


_BUILDERS = {
    "formula": _formula,
    "product": _product,
    "box": _box,
    "box by pair": _box_by_pair,
    "2-norm": _ball(2),
    "cube": _ball("inf"),
    "1-norm": _ball(1, 3),
    "wide 1-norm": _ball(1, 7),
    "polytope": _polytope,
    "simplex": _simplex,
    "bounded": _bounded,
    "aggregated": _aggregated,
    "monotone": _monotone,
    "lipschitz": _lipschitz,
    "toy": _toy,
}
KINDS = [kind for kind in _BUILDERS if kind != "toy"]
HULLS = [kind for kind in KINDS if kind not in ("formula", "product", "2-norm")]


def case(kind, seed=0, unit=1):
    """The same seed in another `unit` gives the same problem, with every value multiplied."""
    rng, unit = np.random.default_rng(seed), Fraction(unit)
    stay = _quarters(rng, 0, 4, SHAPE)
    rewards = _quarters(rng, 0, 2, SHAPE) * unit
    start = [[1, 0], ["1/2", "1/2"]][seed % 2]
    mdp = beopt.MDP(np.stack([stay, 1 - stay], axis=-1), rewards, start=start)
    return Case(mdp, *_BUILDERS[kind](rng, unit))
