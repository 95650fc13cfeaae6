import itertools
from fractions import Fraction

import numpy as np
import pytest

import beopt
from beopt import star_number


def by_definition(values, eps, bases):
    """Every set of points, with the best witness of each at every scale that can matter."""
    best = 0
    for base in bases:
        rows = [[(x - y) ** 2 for x, y in zip(row, values[base])] for row in values]
        for size in range(best + 1, len(values[0]) + 1):
            for points in itertools.combinations(range(len(values[0])), size):
                options = [
                    [(sum(row[y] for y in points if y != x), row[x]) for row in rows]
                    for x in points
                ]
                scales = {max(load, eps**2) for column in options for load, _ in column}
                if any(
                    all(any(a <= s < b for a, b in column) for column in options) for s in scales
                ):
                    best = size
    return best


def assert_is_a_star(result, values):
    assert len(result.points) == len(result.witnesses) == result.lower
    assert result.scale_squared >= result.eps**2
    for own, witness in zip(result.points, result.witnesses):
        squares = {x: (values[witness][x] - values[result.base][x]) ** 2 for x in result.points}
        assert sum(squares.values()) - squares[own] <= result.scale_squared < squares[own]


LEVELS = [
    [0, 1],
    [0, 0, 0, 1, 2, 3],
    [0, 0, 3, 4, 5],  # 3² + 4² = 5² is a tie
    [Fraction(x * 10**30 + d, 10**30) for x, d in ((0, 0), (0, 0), (3, 0), (4, 0), (5, 0), (5, 1))],
]


@pytest.mark.parametrize("levels", LEVELS)
def test_it_agrees_with_the_definition(levels):
    rng = np.random.default_rng(len(levels))
    for _ in range(25):
        values = rng.choice(np.array(levels, dtype=object), rng.integers(1, [8, 6])).tolist()
        eps = Fraction(int(rng.choice([1, 2, 6])), 2)
        for base, bases in (("any", range(len(values))), (0, [0])):
            result = star_number(values, eps, base)
            assert result.value == by_definition(values, eps, bases)
            assert_is_a_star(result, values)


@pytest.mark.parametrize(("excess", "size"), [(0, 2), (Fraction(1, 10**40), 3)])
def test_a_tie_fails_and_the_least_excess_does_not(excess, size):
    big = 5 + excess + Fraction(0)
    values = np.array([[0, 0, 0], [big, 3, 4], [4, big, 3], [3, 4, big]]) * Fraction(1, 3**50)
    assert star_number(values, Fraction(1, 3**50), base=0).value == size


@pytest.mark.parametrize("unit", [Fraction(1, 10**200), Fraction(1, 10**12), 10**12, 10**200])
def test_it_does_not_depend_on_the_units(unit):
    values = np.random.default_rng(3).integers(0, 10**7, (7, 6)).astype(object)
    assert star_number(values * unit, unit).value == by_definition(values.tolist(), 1, range(7))


@pytest.mark.parametrize(("name", "size"), [("thresholds:n=9", 2), ("singletons:n=40", 40)])
def test_known_values(name, size):
    assert star_number(beopt.load(name), "1/2").value == size


def test_a_class_takes_the_maximum_over_steps():
    layers = np.random.default_rng(1).integers(0, 2, (3, 6, 2, 3))
    sizes = [by_definition(step.reshape(6, 6).tolist(), 0.5, range(6)) for step in layers]
    result = star_number(beopt.ProductClass(layers), "1/2")
    assert result.value == max(sizes) == sizes[result.step]


def test_a_box_has_the_star_number_of_its_corners():
    box = beopt.TabularClass((2, 1, 3), 0, [1, 2])
    corners = list(itertools.product([0, 2], repeat=3))
    for eps in (1, 2):
        assert star_number(box, eps).value == star_number(corners, eps).value == 3 * (eps < 2)


def test_every_time_limit_gives_a_true_bracket():
    values = np.random.default_rng(0).integers(0, 2, (30, 24))
    exact, open_ones = star_number(values, 0.5).value, set()
    for limit in (0, 0.002, 0.02, 0.1):
        result = star_number(values, 0.5, time_limit=limit)
        assert result.lower <= exact <= result.upper
        assert result.closed or result.stop == "time-limit"
        assert_is_a_star(result, values.tolist())
        open_ones |= {result.lower} if result.stop else set()
    assert len(open_ones) > 1


@pytest.mark.parametrize(
    ("values", "base", "message"),
    [
        ([[0], [1]], 2, "base is 2, out of range"),
        ([[0], [1]], "all", 'base must be "any"'),
        (beopt.TabularClass((1, 1, 1), 0, 1), 0, "no indices"),
        (beopt.LinearClass([[[[1]]]], 1), "any", "not offered for a linear class"),
    ],
)
def test_bad_input(values, base, message):
    with pytest.raises(beopt.InputError, match=message):
        star_number(values, 1, base)
