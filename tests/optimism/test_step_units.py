"""The steps and the learners give the same answers in any units, and at any mix of sizes."""

import itertools
from fractions import Fraction as F

import cvxpy as cp
import enumeration
import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

import beopt
from beopt._runtime.budget import Budget
from beopt._solvers import conic, highs
from beopt._solvers.program import Program

POWERS = st.sampled_from([-12, -7, -3, 3, 7, 12]).map(lambda n: F(10) ** n)
SCALES = st.builds(lambda power, k: power * F(k, 7), POWERS, st.integers(1, 7))
SHIFTS = st.lists(SCALES | SCALES.map(lambda x: -x), min_size=3, max_size=3)


class Change:
    """r → scale·(r + shifts[h]). A linear class has no shift, but a factor for its features."""

    def __init__(self, functions, scale, shifts):
        horizon = functions.shape[0]
        self.scale = scale
        self.shifts = [0] * horizon if functions.kind == "linear" else shifts[:horizon]
        self.totals = totals = np.cumsum(np.array(self.shifts[::-1], dtype=object))[::-1]
        if functions.kind == "linear":
            factor = abs(shifts[0])
            radius = [r * scale / factor for r in functions.radius]
            self.functions = beopt.LinearClass(functions.features * factor, radius, functions.norm)
        elif functions.kind == "tabular":
            ends = (scale * (end + totals) for end in (functions.low, functions.high))
            self.functions = beopt.TabularClass(functions.shape, *ends)
        elif functions.kind == "finite":
            self.functions = beopt.FiniteClass(scale * (functions.q + totals[:, None, None]))
        else:
            layers = [scale * (x + total) for x, total in zip(functions.layers, totals)]
            self.functions = beopt.ProductClass(layers)

    def rows(self, rows):
        return [(h, s, a, self.scale * (F(str(r)) + self.shifts[h]), t) for h, s, a, r, t in rows]

    def mdp(self, mdp):
        horizon, states, actions = mdp.shape
        moves = np.zeros((horizon, states * actions, states), dtype=object)
        rewards = moves.copy()
        for h, step in enumerate(mdp._steps):
            moves[h, step.pair, step.successor] = step.probability
            rewards[h, step.pair, step.successor] = self.scale * (step.reward + self.shifts[h])
        shape = (*mdp.shape, states)
        start = [mdp._start.get(s, 0) for s in range(states)]
        return beopt.MDP(moves.reshape(shape), rewards.reshape(shape), start=start)

    def expects(self, value):
        moved = float(self.scale * (F(value) + self.totals[0]))
        return pytest.approx(moved, rel=1e-15, abs=1e-12 * float(self.scale))


def by_pair(data):
    return [list(rows) for _, rows in itertools.groupby(sorted(data), key=lambda row: row[:3])]


def attempt(step, *arguments, **options):
    try:
        return step(*arguments, **options)
    except beopt.EmptyConfidenceSet:
        return None


def assert_same_step(plain, changed, change):
    assert (plain is None) == (changed is None)
    if plain:
        assert changed.value == change.expects(plain.value)
        assert changed.upper == change.expects(plain.upper)
        assert (changed.policy == plain.policy).all()
        assert plain.stop is changed.stop is None
        assert changed.gap <= changed.tolerance and plain.tolerance <= 1e-6


@settings(max_examples=30)
@given(st.integers(0, 999), SCALES, SHIFTS, st.sampled_from([0, F(1, 20), 1]))
def test_golfs_step_moves_with_the_units(seed, scale, shifts, beta):
    functions, data, start = enumeration.random_step(seed)
    change = Change(functions, scale, shifts)
    plain = attempt(beopt.golf_step, functions, data, beta, start)
    changed = attempt(beopt.golf_step, change.functions, change.rows(data), beta * scale**2, start)
    assert_same_step(plain, changed, change)
    assert not (plain and beta and plain.miss)


@settings(max_examples=30)
@given(st.integers(0, 999), SCALES, SHIFTS, st.sampled_from([0, F(21, 100), F(41, 100)]))
def test_olives_step_moves_with_the_units(seed, scale, shifts, zeta):
    functions, data, start = enumeration.random_step(seed)
    change, batches = Change(functions, scale, shifts), by_pair(data)[::2]
    plain = attempt(beopt.olive_step, functions, batches, zeta, start)
    moved = list(map(change.rows, batches))
    changed = attempt(beopt.olive_step, change.functions, moved, zeta * scale, start)
    assert_same_step(plain, changed, change)


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
@settings(max_examples=5)
@given(st.integers(0, 99), SCALES, SHIFTS, st.sampled_from([None, F(1, 10)]))
def test_a_seeded_golf_run_is_the_same_in_any_units(kind, seed, scale, shifts, beta):
    problem = reference.random_problem(kind, seed)
    change = Change(problem.functions, scale, shifts)
    plain = beopt.golf(problem.mdp, problem.functions, 12, beta, seed)
    changed = beopt.golf(
        change.mdp(problem.mdp), change.functions, 12, beta and beta * scale**2, seed
    )
    assert changed.data == change.rows(plain.data)
    assert changed.exact_regret == scale * plain.exact_regret
    assert changed.beta / scale**2 == pytest.approx(plain.beta, rel=1e-14)
    assert (changed.optimal_in_set == plain.optimal_in_set).all()
    assert changed.exact and plain.exact and not plain.misses.any()


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
@settings(max_examples=5)
@given(st.integers(0, 99), SCALES, SHIFTS, st.booleans())
def test_a_seeded_olive_run_is_the_same_in_any_units(kind, seed, scale, shifts, exact):
    problem = reference.random_problem(kind, seed)
    change = Change(problem.functions, scale, shifts)

    def record(mdp, functions, unit):
        run = beopt.olive(mdp, functions, unit / 20, exact, seed, dimension=8)
        phases = [(phase.step, phase.policy.tolist()) for phase in run.phases]
        return phases, run.samples_act, run.samples_elim, run.stop, run.suboptimality / unit

    plain = record(problem.mdp, problem.functions, F(1))
    assert record(change.mdp(problem.mdp), change.functions, scale) == plain


def arms(count, high, low=0):
    return beopt.TabularClass((1, 1, count), low, high)


@pytest.mark.parametrize("top", [10**3, 10**7, 10**10])
def test_a_wide_box_does_not_widen_beta(top):
    data = [(0, 0, 0, top // 3, 0, 10**5), (0, 0, 1, top + F(101, 100), 0)]
    with pytest.raises(beopt.EmptyConfidenceSet):
        beopt.golf_step(arms(2, top), data, 1)


@pytest.mark.parametrize("seed", [2, 3, 6, 7, 12, 16])
@pytest.mark.parametrize("width", [10**7, 10**30])
def test_a_bound_that_does_not_bind_changes_nothing(seed, width):
    functions, _, start = enumeration.random_step(seed)
    rng, shape = np.random.default_rng(seed), functions.shape
    data = [(*place, rng.integers(9) / 8, rng.integers(shape[1])) for place in np.ndindex(shape)]

    def value(bound):
        wide = beopt.TabularClass(shape, -bound, bound)
        if functions.kind == "linear":
            wide = beopt.LinearClass(functions.features, bound, functions.norm)
        step = beopt.golf_step(wide, data, 0.3, start)
        assert step.gap <= 1e-6 and not step.miss
        return step.value

    assert value(width) == pytest.approx(value(100), abs=1e-6)


@pytest.mark.parametrize("method", ["auto", "cvxpy"])
@pytest.mark.parametrize("count", [10**9, 10**20])
def test_a_large_count_loosens_no_other_constraint(count, method):
    functions = beopt.LinearClass([[[1, 1], [0, 1], [0, 2]]], 9, horizon=1)
    data = [(0, 0, 0, 0.5, 0, count), (0, 0, 1, 1, 0), (0, 0, 2, 2, 0)]
    step = beopt.golf_step(functions, data, 5, method=method)  # 5·(θ₁ − 1)² ≤ 5
    assert (step.value, step.upper) == pytest.approx((4, 4), abs=2e-6)


@pytest.mark.parametrize("method", ["auto", "cvxpy"])
@pytest.mark.parametrize("norm", [2, "inf"])
def test_features_of_very_different_sizes(norm, method):
    functions = beopt.LinearClass([[[1, 0], [0, F(1, 10**13)]]], 10**14, norm, horizon=1)
    step = beopt.golf_step(functions, [(0, 0, 0, 0.25, 0), (0, 0, 1, 0.75, 0)], 0.04, method=method)
    assert (step.value, step.upper) == pytest.approx((0.95, 0.95), abs=1e-6)


@pytest.mark.parametrize("low", [0, 10**6])
@pytest.mark.parametrize("difference", [F(1, 10**4), F(1, 10**25)])
def test_batches_that_barely_contradict_leave_no_survivor(difference, low):
    batches = [[(0, 0, a, r, 0)] for a, r in [(0, 10**7), (1, low), (0, 10**7 + difference)]]
    with pytest.raises(beopt.EmptyConfidenceSet):
        beopt.olive_step(arms(2, 10**8), batches, 0)
    assert beopt.olive_survivor(arms(2, 10**8), batches, 0).phases == (0, 2)


@pytest.mark.parametrize("lead", [F(1, 10**3), F(1, 10**14), 0, -F(1, 10**14)])
def test_any_lead_at_all_makes_a_policy_greedy(lead):
    batches = [[(0, 0, 0, 0.5, 0)], [(0, 0, 1, F(3, 10) + lead, 0)]]
    assert beopt.olive_survivor(arms(2, 10**9), batches, 0.1, policy=[[1]]).survives == (lead > 0)
    assert beopt.olive_survivor(arms(2, 10**9), batches, 0.1, pattern=[[1]]).survives == (lead >= 0)


@pytest.mark.parametrize("method", ["search", "milp"])
@pytest.mark.parametrize("top", [10**16, 10**40])
def test_a_box_beyond_the_range_of_highs(top, method):
    batches = [[(0, 0, 0, 0, 0), (0, 0, 0, 0, 1)], [(0, 0, 1, 0, 1)]]
    batches += [[(1, 0, a, 0.5, 0), (1, 1, 1 - a, 0.5, 0)] for a in (0, 1)]
    step = beopt.olive_step(beopt.TabularClass((2, 2, 2), -top, top), batches, 0.1, method=method)
    assert step.value <= step.upper == pytest.approx(top)


@pytest.mark.parametrize("functions", [arms(1, 10**6), beopt.LinearClass([[[1]]], 10**6, 2, 1)])
def test_membership_is_decided_in_rationals(functions):
    hair, rows = F(1, 10**40), [(0, 0, 0, 0.5, 0)]
    for extra, inside in [(0, True), (hair, False)]:
        q = [[[F(3, 5) + extra]]]
        assert beopt.golf_membership(functions, rows, 0.01, q).inside == inside
        assert beopt.olive_membership(functions, [rows], 0.1, q).inside == inside
        assert beopt.golf_membership(functions, [], 0, [[[10**6 + extra]]]).in_class == inside
    assert not beopt.olive_membership(functions, [], 0, [[[1e6 + 1e-4]]]).in_class


def test_a_run_decides_in_rationals_whether_the_optimum_is_in_the_set():
    mdp = beopt.MDP([[[0.5, 0.5]]] * 2, [[[0, 1]]] * 2, 1)  # one sample leaves an excess of 1/4
    for beta, inside in [(F(1, 4), True), (F(1, 4) - F(1, 10**30), False)]:
        run = beopt.golf(mdp, beopt.TabularClass.for_mdp(mdp), 2, beta, seed=0)
        assert run.optimal_in_set.tolist() == [True, inside]


def test_a_function_that_no_float_can_hold_reports_its_miss():
    reward = 10**12 + F(1, 3)
    rows, box = [(0, 0, 0, reward, 0)], arms(1, 10**13)
    for step in (beopt.golf_step(box, rows, 0), beopt.olive_step(box, [rows], 0)):
        assert step.miss == pytest.approx(float(abs(F(str(step.q.item())) - reward)))
        assert step.miss > 0 and step.upper >= reward


@pytest.mark.parametrize("beta", [0, F(1, 4)])
@pytest.mark.parametrize("functions", [arms(1, 1), beopt.LinearClass([[[1]]], 1, "inf", 1)])
def test_a_set_that_is_empty_by_a_hair_is_empty(functions, beta):
    edge = 1 + 2 * beta  # 1 + √β
    assert beopt.golf_step(functions, [(0, 0, 0, edge, 0)], beta).value == pytest.approx(1)
    assert attempt(beopt.golf_step, functions, [(0, 0, 0, edge + F(1, 10**20), 0)], beta) is None


def test_a_set_that_rationals_cannot_tell_from_empty_is_not_called_solved():
    rows = [(0, 0, 0, 4, 0), (0, 0, 1, 5 + F(1, 10**20), 0)]  # 3² + 4² = 25, and a hair more
    step = attempt(beopt.golf_step, arms(2, 1), rows, 25)
    assert step.stop == "near-tie" and step.miss > 0


def test_the_exact_check_of_a_step_obeys_the_time_limit(monkeypatch):
    monkeypatch.setattr(Budget, "overdue", property(lambda _: True))
    box, rows = beopt.TabularClass((2, 1, 1), 0, 1), [(0, 0, 0, 0.5, 0), (1, 0, 0, 0, 0)]
    for step in (
        beopt.golf_step(box, rows, 0, time_limit=9),
        beopt.olive_step(box, [[row] for row in rows], 0, time_limit=9),
    ):
        assert step.stop == "time-limit" and step.upper >= 0.5
        assert step.q is None or step.miss == np.inf


def test_a_class_of_one_function():
    point, rows = beopt.TabularClass((2, 1, 2), [3, 1], [3, 1]), [(0, 0, 1, 2, 0), (1, 0, 0, 1, 0)]
    assert beopt.golf_step(point, rows, 0).value == 3
    assert attempt(beopt.olive_step, point, [[(0, 0, 1, 2 + F(1, 10**30), 0)]], 0) is None


def test_the_exported_problem_stays_in_the_users_units():
    problem = beopt.golf_problem(arms(1, 900, 500), [(0, 0, 0, 700, 0)], 25, [[0]])
    assert problem.solve(solver=cp.CLARABEL) == pytest.approx(705)
    model = beopt.olive_model(arms(1, 900, 500), [[(0, 0, 0, 700, 0)]], 5)
    assert highs.solve_milp(model, Budget()).bound == pytest.approx(705)


def at_most_half(entry=1.0):
    one = np.ones(1)
    return Program(one, 0 * one, one, np.full((1, 1), entry), -np.inf * one, one * entry / 2)


def test_cvxpy_is_retried_from_its_defaults_and_its_objective_is_not_trusted(monkeypatch):
    calls, solve = [], cp.Problem.solve

    def failing_once(problem, **options):
        calls.append(options)
        if len(calls) == 1:
            raise cp.SolverError
        solve(problem, **options)
        problem.variables()[0].value = np.zeros(1)

    monkeypatch.setattr(cp.Problem, "solve", failing_once)
    assert 0.5 <= conic.solve(at_most_half(), Budget(), through_cvxpy=True).bound < 0.5001
    assert calls[1]["warm_start"] is False and "tol_feas" not in calls[1]


def test_a_model_that_highs_refuses_proves_nothing(monkeypatch):
    program = at_most_half(1e18)
    assert highs.LinearSolver(program).solve(program.upper, Budget()).bound == pytest.approx(0.5)
    monkeypatch.setattr(highs, "_LARGEST_ENTRY", 1e30)
    assert highs.LinearSolver(program).solve(program.upper, Budget()).x is None
