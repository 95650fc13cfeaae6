import itertools
from fractions import Fraction

import numpy as np
import pytest
from kinds import exact, vertices

import beopt
from beopt import PolytopeClass
from beopt._exact.simplex import Empty, Unbounded
from beopt._model.classes.structure import structure
from beopt._model.regions.polytope import polytope

FAR = 1_000  # no vertex of the small systems below is this far out


@pytest.mark.parametrize("seed", range(8))
def test_emptiness_boundedness_and_support_agree_with_the_vertices(seed):
    rng = np.random.default_rng(seed)
    for _ in range(12):
        width, count = rng.integers(1, 4), rng.integers(2, 7)
        matrix, limits = (
            exact(rng.integers(-2, 3, (count, width))),
            exact(rng.integers(-1, 3, count)),
        )
        if seed % 2:  # bounded, and often flat
            axes = np.eye(width, dtype=int)
            matrix = exact([*matrix, -matrix[0], *-axes, axes.sum(axis=0)])
            limits = exact([*limits, -limits[0], *[1] * width, 2])
        axes = np.eye(width, dtype=int)
        corners = vertices([*matrix, *axes, *-axes], [*limits, *[FAR] * 2 * width])
        if not len(corners):
            with pytest.raises(Empty) as caught:
                polytope(matrix, limits)
            rows = caught.value.rows
            assert not len(
                vertices([*matrix[rows], *axes, *-axes], [*limits[rows], *[FAR] * 2 * width])
            )
        elif np.abs(corners).max() == FAR:
            with pytest.raises(Unbounded) as caught:
                polytope(matrix, limits)
            assert any(caught.value.ray)
            assert (matrix.dot(caught.value.ray) <= 0).all()
        else:
            assert_region_has_corners(polytope(matrix, limits), matrix, limits, corners, rng)


def assert_region_has_corners(region, matrix, limits, corners, rng):
    directions = exact(rng.integers(-3, 4, (6, region.width)))
    assert (region.support(directions) == directions.dot(corners.T).max(axis=1)).all()
    always_tight = (corners.dot(matrix.T) == limits).all(axis=0)
    assert ((matrix.dot(region.centre) == limits) == always_tight).all()
    for point in [*corners, *exact(rng.integers(-4, 5, (6, region.width))) / 2]:
        assert region.contains(point) == (matrix.dot(point) <= limits).all()
        assert (matrix.dot(region.rounded(point.astype(float))) <= limits).all()
    for corner in corners.astype(float):
        nudged = corner + rng.normal(size=len(corner)) * 1e-12
        assert np.array(region.rounded(nudged), float) == pytest.approx(corner, abs=1e-9)
    if region.symmetric:
        assert all(region.contains(2 * region.centre - corner) for corner in corners)


def test_long_vertices_give_short_bounds_and_an_exact_support():
    rng = np.random.default_rng(0)
    features = np.dstack([np.ones((3, 2)), rng.normal(size=(3, 2, 2))])
    functions = PolytopeClass.bounded(features, 0, 1, horizon=1)
    (region,), corners = structure(functions).regions, vertices(functions.A[0], functions.b[0])
    assert max(x.denominator for x in (*region.constraints.low, *region.centre)) < 10**9
    assert_region_has_corners(region, functions.A[0], functions.b[0], corners, rng)


def holds(functions, table):
    """Whether a class with one-hot features holds this layer at step 0."""
    design = functions.features[0].reshape(table.size, -1)
    theta = table.ravel()[design.argmax(axis=0)]
    return (design.dot(theta) == table.ravel()).all() and structure(functions).regions[0].contains(
        theta
    )


FAR_APART = [[0, 1, 5], [1, 0, 1], [5, 1, 0]]  # not a metric, which the definition does not need
HALF = Fraction(1, 2)
SHAPED = {
    "groups of states": (
        lambda shape: PolytopeClass.aggregated(shape, ["x", "y", "x"]),
        lambda f: (f[0] == f[2]).all(),
    ),
    "groups of pairs": (
        lambda shape: PolytopeClass.aggregated(shape, [[7, 1], [1, 2], [3, 7]]),
        lambda f: f[0, 0] == f[2, 1] and f[0, 1] == f[1, 0],
    ),
    "increasing": (PolytopeClass.monotone, lambda f: (np.diff(f, axis=0) >= 0).all()),
    "decreasing along a chain": (
        lambda shape: PolytopeClass.monotone(shape, order=[2, 0], decreasing=True),
        lambda f: (f[2] >= f[0]).all(),
    ),
    "partial order": (
        lambda shape: PolytopeClass.monotone(shape, HALF, 1, order=[(0, 1), (0, 2)]),
        lambda f: (f[0] <= f[1:]).all() and f.min() >= HALF,
    ),
    "positions": (
        lambda shape: PolytopeClass.lipschitz(shape, HALF, distances=[1, 0, 1]),
        lambda f: (f[0] == f[2]).all() and np.abs(f[0] - f[1]).max() <= HALF,
    ),
    "distances": (
        lambda shape: PolytopeClass.lipschitz(shape, HALF, distances=FAR_APART),
        lambda f: np.abs(np.diff(f, axis=0)).max() <= HALF,
    ),
    "equal distances": (
        lambda shape: PolytopeClass.lipschitz(
            shape, HALF, distances=[[0, 0, 1], [0, 0, 1], [1, 1, 0]]
        ),
        lambda f: (f[0] == f[1]).all() and np.abs(f[0] - f[2]).max() <= HALF,
    ),
}


@pytest.mark.parametrize(("build", "definition"), SHAPED.values(), ids=SHAPED)
def test_a_shaped_class_holds_exactly_the_tables_of_its_definition(build, definition):
    functions = build((1, 3, 2))
    tables = np.reshape(
        list(itertools.product([Fraction(0), HALF, Fraction(1)], repeat=6)), (-1, 3, 2)
    )
    assert all(holds(functions, table) == definition(table) for table in tables[::2])


LINE = [[[1], [2]]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: PolytopeClass(LINE, [[1], [-1]], [0, -1], 1), r"empty at step 0.*rows \[0, 1\]"),
        (
            lambda: PolytopeClass(LINE, [[1], [-1]], [[1, 1], [1, "-1.000000000000000001"]]),
            "step 1",
        ),
        (lambda: PolytopeClass(LINE, [[0]], [-1], 1), "empty.*row 0"),
        (lambda: PolytopeClass(LINE, [[1]], [1], 1), r"unbounded.*direction \[-1\]"),
        (lambda: PolytopeClass([[[1, 0]]], [[1, 1], [-1, -1]], [1, 1], 1), "unbounded"),
        (lambda: PolytopeClass(LINE, [[1], [-1]], [1], 1), "b has 1 entries"),
        (lambda: PolytopeClass(LINE, [[1, 1]], [1], 1), "d = 1"),
        (lambda: PolytopeClass(LINE, [[1], [-1]], [[1, 1]] * 3, 2), "3 steps.*horizon is 2"),
        (lambda: PolytopeClass(LINE, [[1], [-1]], [1, 1]), "horizon="),
        (lambda: PolytopeClass(LINE, [], [], 1), "A must have shape"),
        (lambda: PolytopeClass(LINE, [[1], [np.inf]], [1, 1], 1), r"A\[1\]\[0\]"),
        (lambda: PolytopeClass.bounded([[[1], [-1]]], 1, 2, 1), "no linear function"),
        (lambda: PolytopeClass.bounded(LINE, 1, 0, 1), "low is above high"),
        (lambda: PolytopeClass.aggregated((1, 2, 1), [0]), "groups must have shape"),
        (lambda: PolytopeClass.aggregated((1, 2, 1), [0, 0], [[0], [2]], [[1], [3]]), "one group"),
        (lambda: PolytopeClass.monotone((1, 2, 1), [[2], [0]], [[3], [1]]), "no monotone"),
        (lambda: PolytopeClass.monotone((1, 2, 1), order=[0, 2]), r"order\[1\] is 2"),
        (lambda: PolytopeClass.monotone((1, 2, 1), order=[0, 0]), "occurs twice"),
        (lambda: PolytopeClass.monotone((1, 5000, 2)), "number of parameters"),
        (lambda: PolytopeClass.lipschitz((1, 2, 1), -1), "constant"),
        (lambda: PolytopeClass.lipschitz((1, 2, 1), 1, distances=[[0, 1], [2, 0]]), "mirror"),
    ],
)
def test_a_bad_polytope_names_the_cause(build, message):
    with pytest.raises(beopt.InputError, match=message):
        build()


def test_steps_may_have_different_numbers_of_rows():
    functions = PolytopeClass(LINE, [[[1], [-1]], [[1], [2], [-1]]], [[1, 0], [1, 1, 0]])
    assert [structure(functions).exact_range(h)[1].tolist() for h in (0, 1)] == [[1, 2], [HALF, 1]]
