"""The steps and the learners need nothing of a region but its protocol."""

import itertools
from fractions import Fraction as F

import enumeration
import numpy as np
import pytest
from toy_region import ToyClass, Triangle

import beopt


def toy_step(seed):
    rng = np.random.default_rng(seed)
    triangles = [Triangle(rng.integers(-2, 2, 2) / 4, rng.integers(2, 7) / 4) for _ in range(2)]
    functions = ToyClass(rng.integers(-1, 3, (2, 2, 2, 2)) / 2, triangles)
    data = [
        (h, *map(int, rng.integers(2, size=2)), rng.integers(6) / 10, int(rng.integers(2)))
        for h in range(2)
        for _ in range(rng.integers(1, 6))
    ]
    return functions, data


def box_step(seed):
    rng = np.random.default_rng(seed)
    low = rng.integers(-1, 2, (2, 2, 2)) / 4
    functions = enumeration.PairBoxes(low, low + rng.integers(0, 6, low.shape) / 4)
    return functions, toy_step(seed)[1]


@pytest.mark.parametrize("draw", [toy_step, box_step])
@pytest.mark.parametrize("seed", range(12))
def test_both_steps_agree_with_enumeration(draw, seed):
    functions, data = draw(seed)
    batches = [list(rows) for _, rows in itertools.groupby(sorted(data), key=lambda row: row[:2])]
    for step, membership, brute, given, width in [
        (beopt.golf_step, beopt.golf_membership, enumeration.golf_value, data, 0.21),
        (beopt.olive_step, beopt.olive_membership, enumeration.olive_value, batches, 0.21),
    ]:
        expected = brute(functions, given, width, np.eye(2)[0])
        if expected == -np.inf:
            with pytest.raises(beopt.EmptyConfidenceSet):
                step(functions, given, width)
            continue
        found = step(functions, given, width)
        assert (found.value, found.upper) == pytest.approx((expected, expected), abs=1e-5)
        assert found.stop is None and membership(functions, given, width, found.q)


def test_a_corner_that_the_region_cuts_off_is_not_in_the_class():
    functions = ToyClass([np.eye(2)], [Triangle([0, 0], 1)])
    assert beopt.golf_membership(functions, [], 0, [[[0.5, 0.5]]])
    assert not beopt.golf_membership(functions, [], 0, [[[0.5, 0.501]]])
    batches = [[(0, 0, 0, 0.5, 0)], [(0, 0, 1, F(1, 2) + F(1, 10**20), 0)]]
    assert beopt.olive_survivor(functions, batches, 0).phases == (0, 1)


def test_a_region_far_from_zero_is_shifted_with_its_rewards():
    def value(shift):
        functions = ToyClass([np.eye(2)], [Triangle([shift, shift], 1)])
        data = [(0, 0, 0, shift + F(1, 2), 0), (0, 0, 1, shift + F(9, 20), 0)]
        step = beopt.golf_step(functions, data, 0.02)
        assert step.stop is None
        return step.value - shift

    assert value(10**9) == pytest.approx(value(0), abs=1e-6)


def test_both_learners_find_the_better_arm():
    mdp = beopt.MDP([[[1], [1]]], [[0.2, 0.6]], 1)
    functions = ToyClass([np.eye(2)], [Triangle([0, 0], 1)])
    run = beopt.golf(mdp, functions, 20, beta=0.01, seed=0)
    assert run.exact and run.optimal_in_set.all() and run.exact_regret <= F(2, 5)
    assert beopt.olive(mdp, functions, 0.1, exact=True, dimension=2).suboptimality == 0
