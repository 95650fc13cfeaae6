from fractions import Fraction

import cvxpy as cp
import enumeration
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import beopt
from beopt import testing
from beopt._optimism import branching, continuous_confidence
from beopt._optimism.monotone.driver import MonotoneSearch
from beopt._solvers import conic
from beopt._solvers.program import FAILED

LADDER = {case["name"]: case for case in reference.cases("golf-ladder")}
PROVEN = [*reference.cases("golf-steps"), *(case for case in LADDER.values() if case["value"])]


def solve(case, **options):
    functions, data = reference.case_class(case), reference.transitions(case["data"])
    step = beopt.golf_step(functions, data, case["beta"], **options)
    assert beopt.golf_membership(functions, data, case["beta"], step.q)
    assert step.value == pytest.approx(step.q[0, 0].max())
    return step


@pytest.mark.parametrize("method", ["auto", "cvxpy"])
@pytest.mark.parametrize("case", PROVEN, ids=lambda case: case.get("name", "small"))
def test_published_steps(case, method):
    step = solve(case, method=method)
    assert step.value == pytest.approx(case["value"], abs=1e-5)
    assert 0 <= step.upper - step.value <= 1e-6


@pytest.mark.parametrize("name", ["tabular-16x4x6", "linear-8x3x4"])
def test_steps_that_the_peer_left_open_close_with_a_true_member(name):
    case = LADDER[name]
    step, data = solve(case), reference.transitions(case["data"])
    assert step.stop is None
    assert step.value >= (case["at_least"] or 0)
    features = np.array(case.get("features", np.eye(step.q[0].size))).reshape(step.q[0].size, -1)
    for h, following in enumerate([*step.q[1:].max(axis=2), np.zeros(case["shape"][1])]):
        _, s, a, r, t = map(np.array, zip(*(row for row in data if row[0] == h)))
        design, target = features[s * case["shape"][2] + a], r + following[t]
        least = np.sum((design @ np.linalg.lstsq(design, target)[0] - target) ** 2)
        assert np.sum((step.q[h, s, a] - target) ** 2) <= least + case["beta"] + 1e-6


@pytest.mark.parametrize("seed", range(48))
def test_agrees_with_enumeration_of_the_patterns(seed, monkeypatch):
    functions, data, start = enumeration.random_step(seed)
    beta = [0.05, 0.3, 1.7, 0.01, 0.6, 0.1, 0][seed % 7]
    expected = enumeration.golf_value(functions, data, beta, start)
    monkeypatch.setattr(branching, "_BOX_PATIENCE", 1)
    for method, tighten_at in [("auto", 1), ("auto", 10**9), ("cvxpy", 10**9)]:
        monkeypatch.setattr(branching, "_FIRST_TIGHTENING", tighten_at)
        if expected == -np.inf:
            with pytest.raises(beopt.EmptyConfidenceSet):
                beopt.golf_step(functions, data, beta, start, method=method)
        else:
            step = beopt.golf_step(functions, data, beta, start, method=method)
            assert (step.value, step.upper) == pytest.approx((expected, expected), abs=1e-5)
            assert step.stop is None


@pytest.mark.parametrize("seed", range(25))
def test_the_monotone_search_agrees_with_the_general_one(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    functions = beopt.TabularClass((3, 3, 3), 0, [3, 2, 1])
    rewards = rng.integers(0, 6, (3, 3, 3)) / 5
    data = [
        (h, s, a, rewards[h, s, a], rng.integers(3), rng.integers(1, 8))
        for h, s, a in np.ndindex(3, 3, 3)
        for _ in range(rng.choice([0, 1, 2, 3], p=[0.04, 0.32, 0.32, 0.32]))
    ]
    fast = beopt.golf_step(functions, data, 0.4)
    monkeypatch.setattr(MonotoneSearch, "run", lambda *_: None)
    assert fast.value == pytest.approx(beopt.golf_step(functions, data, 0.4).value, abs=2e-6)


@pytest.mark.parametrize("size", [1, 2**29, 2**32, 10**30, Fraction(1, 2**32)])
@pytest.mark.parametrize("count", [1, 2**8])
def test_a_listed_tie_is_decided_whether_or_not_the_losses_fit_64_bits(size, count):
    functions = beopt.FiniteClass([[[[k * size]]] for k in range(3)])
    data = [(0, 0, 0, 0, 0, count), (0, 0, 0, Fraction(size, 3), 0, count)]
    excess = count * Fraction(4, 3) * size**2  # 1 + 4/9 − 1/9
    for beta, member in [(excess, 1), (excess * (1 - Fraction(1, 10**30)), 0)]:
        assert beopt.golf_step(functions, data, beta).member == member


@given(testing.problems(max_horizon=3), st.sampled_from([0, 1, 2, 8]), st.booleans(), st.data())
def test_listed_classes_follow_the_definition_exactly(problem, sixteenths, auxiliary, draw):
    functions, beta = problem.functions, Fraction(sixteenths, 16)
    horizon, states, actions = functions.shape
    h, s, a = (st.integers(0, n - 1) for n in functions.shape)
    data = draw.draw(st.lists(st.tuples(h, s, a, st.sampled_from([0, Fraction(1, 4), 1]), s)))
    rivals = beopt.FiniteClass(np.full((1, horizon, states, actions), 0.5)) if auxiliary else None

    def inside(f):
        for h, following in enumerate([*f[1:], None]):
            losses = [
                reference.loss(data, h, g, following) for g in (rivals or functions).layers[h]
            ]
            if reference.loss(data, h, f[h], following) > min(losses) + beta:
                return False
        return True

    members = reference.members(functions)
    for f in members:
        assert bool(beopt.golf_membership(functions, data, beta, f, auxiliary=rivals)) == inside(f)
    if kept := list(filter(inside, members)):
        best = max(kept, key=lambda f: f[0, 0].max())
        step = beopt.golf_step(functions, data, beta, auxiliary=rivals)
        assert (step.q == best.astype(float)).all()
        assert step.exact_value == best[0, 0].max()
    else:
        with pytest.raises(beopt.EmptyConfidenceSet):
            beopt.golf_step(functions, data, beta, auxiliary=rivals)


def test_without_data_the_class_is_the_only_bound():
    assert beopt.golf_step(beopt.TabularClass((2, 2, 2), -1, [3, 1]), [], 0).value == 3
    ball = beopt.LinearClass([[[3, 4], [0, 1]]], 2, horizon=2)
    assert beopt.golf_step(ball, [], 0).value == pytest.approx(10, abs=1e-6)


def test_a_loose_box_does_not_widen_the_set():
    functions = beopt.TabularClass((1, 2, 1), 0, 1e6)
    with pytest.raises(beopt.EmptyConfidenceSet):
        beopt.golf_step(functions, [(0, 0, 0, -0.004, 0)], 1e-6)
    membership = beopt.golf_membership(functions, [(0, 0, 0, 0.5, 0)], 1e-6, [[[0.504], [1e6]]])
    assert (membership.inside, membership.violated) == (False, (0,))
    assert membership.excess == pytest.approx([0.004**2])


def test_the_cvxpy_problem_can_be_given_another_objective():
    functions = beopt.TabularClass((1, 1, 1), 0, 1)
    problem = beopt.golf_problem(functions, [(0, 0, 0, 0.5, 0)] * 4, 0.04, [[0]])
    assert problem.solve(solver=cp.CLARABEL) == pytest.approx(0.6)
    pessimistic = cp.Problem(cp.Minimize(problem.var_dict["theta_0"][0]), problem.constraints)
    assert pessimistic.solve(solver=cp.CLARABEL) == pytest.approx(0.4)


def test_a_time_limit_leaves_a_bracket_with_a_member():
    step = solve(LADDER["linear-12x3x4"], time_limit=0.05)
    assert step.value + 1e-6 < step.upper
    assert step.stop == "time-limit"


def test_a_failing_solver_is_never_read_as_an_empty_set(monkeypatch):
    monkeypatch.setattr(conic, "solve", lambda *_: FAILED)
    monkeypatch.setattr(continuous_confidence, "is_suited", lambda *_: False)
    case = LADDER["linear-5x2x3"]
    step = solve(case)
    assert step.value < case["value"] < step.upper
    assert step.stop == "solver-failure"


@pytest.mark.parametrize(
    ("row", "beta", "message"),
    [
        ((2, 0, 0, 0, 0), 1, r"data\[1\]: the step is 2"),
        ((0, -1, 0, 0, 0), 1, r"data\[1\]: the state"),
        ((0, 0, 0.5, 0, 0), 1, r"data\[1\]: the action must be an integer"),
        ((0, 0, 0, np.nan, 0), 1, r"data\[1\]: the reward: NaN"),
        ((0, 0, 0, 0, 7), 1, r"data\[1\]: the next state is 7"),
        ((0, 0, 0), 1, r"data\[1\]: expected a row"),
        ((0, 0, 0, 0, 0), -1, "beta must not be negative"),
    ],
)
def test_bad_data_names_the_row(row, beta, message):
    with pytest.raises(beopt.InputError, match=message):
        beopt.golf_step(beopt.TabularClass((2, 2, 2), 0, 1), [(0, 0, 0, 0, 0), row], beta)


def test_a_class_equals_its_copy_after_a_solve():
    used, fresh = (beopt.TabularClass((1, 2, 2), 0, 1) for _ in range(2))
    beopt.golf_step(used, [], 1)
    assert used == fresh != beopt.TabularClass((1, 2, 2), 0, 2)
