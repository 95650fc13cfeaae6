"""The compiled search for steps without cones, against the general one and the definition."""

import itertools
from fractions import Fraction

import enumeration
import numpy as np
import pytest

import beopt
from beopt._optimism import branching
from beopt._optimism.diving import search

KINDS = ("box", "cube", "polytope")


def dive_alone(monkeypatch):
    """A step with one pattern, or with none, is still left to the general search."""
    expand = branching.PatternSearch._expand

    def give_up(general, bound, *rest):
        if search.is_suited(general._relaxation):
            general._settled = bound
        else:
            expand(general, bound, *rest)

    monkeypatch.setattr(search, "_FEW_PATTERNS", 1)
    monkeypatch.setattr(branching, "_DIVE_AFTER", 1)
    monkeypatch.setattr(branching.PatternSearch, "_expand", give_up)


def outcome(*arguments):
    try:
        step = beopt.olive_step(*arguments)
    except beopt.EmptyConfidenceSet:
        return -np.inf, -np.inf
    assert step.stop is None and not step.miss
    return step.value, step.upper


def larger_step(seed):
    """The batches are those of a member, but for noise that sometimes leaves no survivor."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % 3]
    shape = horizon, states, actions = 3, 4, int(rng.integers(2, 4))
    if kind == "box":
        low = rng.integers(-2, 1, shape) / 4
        functions = beopt.TabularClass(shape, low, low + rng.integers(6, 9, shape) / 4)
        member, count = rng.integers(5, size=shape) / 4, 10
    else:
        features = rng.integers(-2, 5, (*shape, 4)) / 4
        cube = beopt.LinearClass(features, 1, "inf")
        functions = cube if kind == "cube" else beopt.PolytopeClass.bounded(features, -1, 2)
        member, count = (features * rng.integers(3, size=(horizon, 1, 1, 4)) / 8).sum(axis=3), 4
    values, batches = [*member[1:].max(axis=2), np.zeros(states)], []
    for h in np.repeat(np.arange(horizon), count):
        drawn, noise = (
            rng.integers((states, actions, states), size=(3, 3)),
            rng.integers(-3, 4) / 128,
        )
        batches.append([(h, s, a, member[h, s, a] - values[h][t] + noise, t) for s, a, t in drawn])
    return functions, batches, Fraction(1, 50)


@pytest.mark.parametrize("seed", [seed for seed in range(16) if seed % 4 != 2])
def test_agrees_with_enumeration_of_the_patterns(seed, monkeypatch):
    functions, data, start = enumeration.random_step(seed)
    groups = itertools.groupby(sorted(data), key=lambda row: row[: 3 if row[0] == 0 else 1])
    batches = [list(rows) for _, rows in groups]
    expected = enumeration.olive_value(functions, batches, 0.207, start)
    dive_alone(monkeypatch)
    assert outcome(functions, batches, 0.207, start) == pytest.approx((expected,) * 2, abs=1e-5)


@pytest.mark.parametrize("seed", range(18))
def test_agrees_with_the_general_search_whether_or_not_bounds_are_tightened(seed, monkeypatch):
    step = larger_step(seed)
    with monkeypatch.context() as patch:
        patch.setattr(branching, "_DIVES", ())
        expected = pytest.approx(outcome(*step), abs=2e-6)
    monkeypatch.setattr(search, "_FEW_PATTERNS", 1)
    assert outcome(*step) == expected
    dive_alone(monkeypatch)
    for dives in [(10**6,), (0, 10**6)]:
        monkeypatch.setattr(branching, "_DIVES", dives)
        assert outcome(*step) == expected


def test_a_set_that_the_dive_proves_empty_is_empty(monkeypatch):
    """V is about 1 at the next step, so one of its two actions must be 1, but their sum is 0.6."""
    dive_alone(monkeypatch)
    batches = [[(0, 0, 0, -1, 0)], [(1, 0, 0, 0.3, 0), (1, 0, 1, 0.3, 0)]]
    assert outcome(beopt.TabularClass((2, 1, 2), 0, 1), batches, 0.01) == (-np.inf, -np.inf)


def test_a_bound_holds_wherever_the_search_is_paused(monkeypatch):
    step = larger_step(0)
    value, _ = outcome(*step)
    dive_alone(monkeypatch)
    monkeypatch.setattr(search, "_CELLS_IN_A_CALL", 0)
    uppers = []
    for nodes in range(1, 25):
        monkeypatch.setattr(branching, "_DIVES", (nodes,))
        paused = beopt.olive_step(*step)
        assert paused.value - 1e-6 <= value <= paused.upper
        uppers.append(paused.upper)
    assert uppers == sorted(uppers, reverse=True) and uppers[0] > value + 1e-3


def test_olive_on_riverswim_needs_no_other_search(monkeypatch):
    dive_alone(monkeypatch)
    problem = beopt.load("riverswim")
    run = beopt.olive(problem.mdp, problem.functions, problem.eps, exact=True, dimension=200)
    assert run.stop is None and run.suboptimality <= problem.eps
    assert run.phases[-1].optimism >= problem.mdp.optimal_value
