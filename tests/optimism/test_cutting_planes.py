"""The compiled search for classes with features, against the general one and the definition."""

import enumeration
import numpy as np
import pytest
from toy_region import ToyClass, Triangle

import beopt
from beopt._optimism import branching, continuous_confidence
from beopt._optimism.cutting import search


@pytest.fixture
def cutting_planes_alone(monkeypatch):
    monkeypatch.setattr(search, "_FEW_PATTERNS", 0)
    monkeypatch.setattr(branching, "maximise", lambda *_: None)


def outcome(*arguments, **options):
    try:
        step = beopt.golf_step(*arguments, **options)
    except beopt.EmptyConfidenceSet:
        return -np.inf, -np.inf
    assert step.stop is None and not step.miss
    assert beopt.golf_membership(*arguments[:3], step.q)
    return step.value, step.upper


def larger_step(seed):
    """Signed features, so that weights on next states have both signs. The region often binds."""
    rng = np.random.default_rng(seed)
    shape = horizon, states, actions = 3, int(rng.integers(2, 5)), int(rng.integers(2, 4))
    features = rng.integers(-1 - seed % 2, 5, (*shape, 2 if seed % 3 == 2 else 3)) / 4
    if seed % 3 == 2:
        functions = ToyClass(features, [Triangle([-0.5, -0.25], 2.5)] * horizon)
    else:
        functions = beopt.LinearClass(features, rng.integers(2, 6) / 2, [2, "inf"][seed % 3])
    data = [
        (h, *rng.integers((states, actions)), rng.integers(5) / 10, rng.integers(states), 1 + h)
        for h in range(horizon)
        for _ in range(rng.integers(2, 12))
    ]
    return functions, data, [0.05, 0.3, 1][seed // 3 % 3]


@pytest.mark.parametrize("seed", [seed for seed in range(24) if seed % 4 > 1])
def test_agrees_with_enumeration_of_the_patterns(seed, cutting_planes_alone):
    functions, data, start = enumeration.random_step(seed)
    expected = enumeration.golf_value(functions, data, 0.3, start)
    assert outcome(functions, data, 0.3, start) == pytest.approx((expected, expected), abs=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_the_general_search_whether_or_not_leads_are_tightened(seed, monkeypatch):
    functions, data, beta = larger_step(seed)
    with monkeypatch.context() as patch:
        patch.setattr(continuous_confidence, "is_suited", lambda *_: False)
        expected = outcome(functions, data, beta)
    monkeypatch.setattr(search, "_FEW_PATTERNS", 0)
    monkeypatch.setattr(branching, "maximise", lambda *_: None)
    assert outcome(functions, data, beta) == pytest.approx(expected, abs=2e-6)
    monkeypatch.setattr(search.CuttingSearch, "_tighten", lambda *_: True)
    assert outcome(functions, data, beta) == pytest.approx(expected, abs=2e-6)


def test_a_bound_holds_however_early_the_pivots_stop(cutting_planes_alone, monkeypatch):
    functions, data, beta = larger_step(3)
    value, _ = outcome(functions, data, beta)
    monkeypatch.setattr(search, "_EXACT", 0.01)
    step = beopt.golf_step(functions, data, beta)
    assert step.stop and step.value <= value + 1e-6 and value <= step.upper
