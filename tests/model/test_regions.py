import itertools
from fractions import Fraction

import numpy as np
import pytest
from toy_region import Triangle

from beopt._model.classes.parametric import Entries, Features
from beopt._model.regions.ball import Ball
from beopt._model.regions.box import Box
from beopt._model.regions.diamond import Diamond
from beopt._model.regions.polytope import polytope
from beopt._model.regions.simplex import Simplex
from beopt._runtime.budget import Budget


def exact(values):
    return np.vectorize(Fraction, otypes=[object])(np.array(values, dtype=object))


REGIONS = {
    "cube": Box(2, Fraction(-2), Fraction(2)),
    "box": Box(2, exact([1, -3]), exact([2, "1/3"])),
    "flat box": Box(2, exact([1, 0]), exact([1, 5])),
    "ball": Ball(2, Fraction(3, 2)),
    "diamond": Diamond(2, Fraction(3)),
    "simplex": Simplex(2, Fraction(3)),
    "polytope": polytope(exact([[-1, 0], [1, -2], [1, 2]]), exact([-1, 3, 3])),
    "triangle": Triangle([1, -1], 2),
    "triangle about 0": Triangle([-1, -1], 3),
    "ellipse": Ball(2, Fraction(1)).substituted(exact(["1/4", 0]), exact(["1/2", 3])),
}
every_region = pytest.mark.parametrize("region", REGIONS.values(), ids=REGIONS)


def members(region, count=60):
    points = np.random.default_rng(0).normal(scale=4, size=(count, 2))
    return exact([region.rounded(point) for point in points])


@every_region
def test_rounding_lands_inside_and_moves_a_member_little(region):
    assert region.contains(region.centre)
    for theta in members(region):
        assert region.contains(theta)
        rough = theta.astype(float)
        assert np.array(region.rounded(rough), float) == pytest.approx(rough, abs=1e-10)
        assert region.projected(rough) == pytest.approx(rough, abs=1e-10)


@every_region
def test_the_support_function_bounds_every_member_and_is_nearly_reached(region):
    directions = exact(list(itertools.product([-2, 0, 1], repeat=2)))
    reached, support = (
        directions.dot(members(region, 300).T).max(axis=1),
        region.support(directions),
    )
    assert (reached <= support).all()
    assert (support - reached).max() < 0.5


@every_region
def test_normalised_coordinates_describe_the_same_set(region):
    unit = region.normalised
    assert np.abs(unit.region.float_bounds).max() == 1
    assert all(region.contains(unit.parameters(u)) for u in members(unit.region))
    assert all(unit.region.contains((x - unit.origin) / unit.unit) for x in members(region))


def assert_patterns_match(functions, thetas):
    _, states, actions = functions.shape

    def played(theta):
        return tuple(functions.layer(0, theta).reshape(states, actions).argmax(axis=1).tolist())

    found = dict(functions.greedy_patterns(0, range(states), Budget()))
    assert all(functions.regions[0].contains(x) and played(x) == p for p, x in found.items())
    assert {played(theta) for theta in thetas} <= set(found)


@every_region
@pytest.mark.parametrize("seed", range(3))
def test_patterns_of_features_are_all_found_and_really_played(region, seed):
    features = exact(np.random.default_rng(seed).integers(-1, 2, size=(3, 3, 2)).tolist())
    grid = exact(list(itertools.product(range(-6, 7), repeat=2))) / 2
    assert_patterns_match(Features(features, [region]), filter(region.contains, grid))


@pytest.mark.parametrize("seed", range(10))
def test_patterns_of_a_box_are_all_found_and_really_played(seed):
    low, high = exact(
        np.sort(np.random.default_rng(seed).integers(3, size=(2, 6)), axis=0).tolist()
    )
    functions = Entries((1, 2, 3), [Box(6, low, high)])
    assert_patterns_match(functions, itertools.product(*zip(low, high)))
