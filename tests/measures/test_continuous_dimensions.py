from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

import beopt
from beopt import testing
from beopt._measures.dimension import boxes
from beopt._model.classes.structure import structure
from beopt._model.regions.ball import Ball
from beopt._runtime.budget import Budget
from beopt._sequences.convex import programs, stage
from beopt._sequences.convex.witnesses import Differences
from beopt._solvers import conic
from beopt._solvers.program import FAILED

CONTINUOUS = testing.problems(("tabular", "linear"), max_count=2)


@pytest.mark.parametrize("method", ["search", "milp", "cvxpy"])
@pytest.mark.parametrize("case", reference.cases("continuous"))
def test_published_cases(case, method, tmp_path):
    mdp = beopt.MDP(case["transitions"], case["rewards"])
    functions = reference.case_class(case)
    result = beopt.be_dimension(mdp, functions, case["eps"], case["family"], method=method)
    assert result.value == case["dimension"]
    result.save_certificate(tmp_path / "proof.json")
    assert beopt.check_certificate(tmp_path / "proof.json").lower == case["dimension"]


@pytest.mark.parametrize("norm", [2, "inf"])
@pytest.mark.parametrize(("eps", "value"), [(0.01, 4), (5.99, 4), (6, 0)])
def test_basis_vectors_count_below_twice_the_radius(norm, eps, value):
    functions = beopt.LinearClass(np.eye(4)[None], 3, norm, horizon=1)
    assert beopt.eluder_dimension(functions, eps).value == value


@pytest.mark.parametrize(("eps", "value"), [(2, 0), (1, 1), (0.3, 3), ("1/16", 5), (1e-4, 8)])
def test_halving_points(eps, value):
    functions = beopt.catalogue.get("linear-halving").functions
    assert beopt.eluder_dimension(functions, eps).value == value


@settings(max_examples=25)
@given(testing.problems("tabular", complete=True), st.sampled_from([0.25, 0.5, 0.75]))
def test_the_closed_form_for_a_box_agrees_with_the_convex_search(problem, eps):
    arguments = problem.mdp, problem.functions, eps, "dirac"
    closed_form = beopt.be_dimension(*arguments)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(boxes, "holds_its_targets", lambda *_: False)
        searched = beopt.be_dimension(*arguments)
    assert closed_form.proof == "exact"
    assert closed_form.value == searched.value


def test_frozen_lake_eight_by_eight_closes():
    problem = beopt.load("FrozenLake-v1:map_name=8x8", horizon=20)
    result = beopt.be_dimension(problem.mdp, problem.functions, 0.1, "dirac")
    assert (result.value, result.proof) == (256, "exact")


def finished(result):
    """The search ran to its end, so `upper` is no trivial bound: only a tie may leave a gap."""
    assert result.closed or (result.stop == "near-tie" and result.upper == result.lower + 1)
    return result


@settings(max_examples=40)
@given(CONTINUOUS, testing.scales())
def test_a_finite_sample_never_passes_the_upper_bound(problem, eps):
    mdp, whole = problem.mdp, problem.functions
    eps = Fraction(eps) * Fraction(1009, 1000)  # away from the ties of simple fractions
    sample = reference.sampled_members(whole, 12, np.random.default_rng(0))
    for family in ("greedy", "dirac"):
        upper = finished(beopt.be_dimension(mdp, whole, eps, family)).upper
        assert beopt.be_dimension(mdp, sample, eps, family).value <= upper
    assert beopt.eluder_dimension(sample, eps).value <= beopt.eluder_dimension(whole, eps).value


@settings(max_examples=20)
@given(CONTINUOUS, st.sampled_from(["greedy", "dirac"]))
def test_the_dimension_does_not_rise_with_eps(problem, family):
    results = [
        finished(beopt.be_dimension(problem.mdp, problem.functions, eps, family))
        for eps in (0.151, 0.307, 0.601, 1.201)
    ]
    assert all(coarse.lower <= fine.upper for fine, coarse in zip(results, results[1:]))


@pytest.mark.parametrize("seed", range(12))
def test_the_fast_programs_agree_with_the_cvxpy_statement(seed):
    rng = np.random.default_rng(seed)
    features = rng.integers(-9, 10, (1, 1 + seed % 4, 3)) / 10
    (piece,) = Differences(Ball(3, Fraction(1))).pieces(Budget())
    rows = np.pad(features[0], ((0, 0), (0, 1)))
    question = piece, rows[1:], rows[0], 0.9, 0.9, Budget()
    x = cp.Variable(3)
    value, norm = rows[0, :3] @ x, cp.norm(rows[1:, :3] @ x) if len(rows) > 1 else 0
    margin = cp.Maximize(cp.minimum(value - 0.9, value - norm, 0.9 - norm))
    stated = cp.Problem(margin, [cp.norm(x) <= 1]).solve(solver=cp.CLARABEL)
    assert programs.margin_by_cvxpy(*question).bound == pytest.approx(stated, abs=1e-4)
    assert programs.margin_by_clarabel(*question).bound == pytest.approx(stated, abs=1e-4)
    assert (programs.margin_in_ball(*question).bound > 0) == (stated > 1e-4)


@pytest.mark.parametrize(
    ("features", "patterns"),
    [
        ([[[1], [1]]], {(0,)}),
        ([[[0], [1], [-1]]], {(0,), (1,), (2,)}),  # action 0 wins only by the tie at θ = 0
        ([[[1], [0], [-1]]], {(0,), (2,)}),
        ([[[0], [1]], [[1], [0]]], {(0, 0), (1, 0), (0, 1)}),
    ],
)
def test_greedy_patterns_respect_the_tie_rule(features, patterns):
    functions = beopt.LinearClass(features, 1, horizon=1)
    found = list(structure(functions).greedy_patterns(0, range(len(features)), Budget()))
    assert {pattern for pattern, _ in found} == patterns
    for pattern, theta in found:
        assert tuple(functions.features[0].dot(theta).argmax(axis=1)) == pattern


def test_too_many_laws_leave_a_bracket(monkeypatch):
    problem = reference.random_problem("tabular", 1)
    arguments = problem.mdp, problem.functions, 0.4
    value = beopt.be_dimension(*arguments).value
    monkeypatch.setattr(stage, "_FIRST_LAWS", 1)
    assert beopt.be_dimension(*arguments).value == value
    monkeypatch.setattr(stage, "_MOST_CELLS", 1)
    result = beopt.be_dimension(*arguments)
    assert result.lower < value <= result.upper
    assert (result.stop, result.upper_source) == ("size-limit", "determinant")


def test_a_case_too_near_a_tie_stays_a_bracket():
    functions = beopt.LinearClass([[[1], [1 + Fraction(1, 10**20)]]], 1, horizon=1)
    assert beopt.eluder_dimension(functions, 0.5).value == 2
    result = beopt.eluder_dimension(functions, Fraction(10**9, 2 * 10**9 + 12345))
    assert (result.lower, result.upper, result.stop) == (1, 2, "near-tie")


def test_a_failing_solver_is_never_read_as_dependence(monkeypatch):
    monkeypatch.setattr(conic, "solve", lambda *_: FAILED)
    result = beopt.eluder_dimension(beopt.LinearClass(np.eye(3)[None], 1, "inf", 1), 0.5)
    assert (result.lower, result.upper, result.stop) == (0, 3, "solver-failure")


def test_a_large_class_gives_a_bracket_at_its_time_limit():
    features = np.random.default_rng(0).normal(size=(1, 200, 8)).round(2)
    result = beopt.eluder_dimension(beopt.LinearClass(features, 1, horizon=1), 0.1, time_limit=2)
    assert 8 <= result.lower < result.upper
    assert result.stop == "time-limit"


@pytest.mark.parametrize("kind", ["tabular", "linear"])
def test_the_v_type_is_refused(kind):
    problem = reference.random_problem(kind, 0)
    with pytest.raises(beopt.InputError, match="V-type is offered for finite and product"):
        beopt.be_dimension(problem.mdp, problem.functions, 0.1, kind="v")


def test_a_tie_at_one_scale_does_not_hide_a_sequence_at_another():
    mdp = beopt.MDP([[[1], [1]]], [[1, 1]], horizon=1)
    functions = beopt.LinearClass([[[0], [1]]], 2, horizon=1)
    assert beopt.be_dimension(mdp, functions, "1/2", "dirac").value == 2


@pytest.mark.parametrize("seed", range(20))
def test_whether_a_box_holds_its_targets(seed):
    rng, shape = np.random.default_rng(seed), (2, 2, 2)
    mdp = beopt.MDP(np.full((*shape, 2), 0.5), rng.integers(2, size=shape))
    low, high = rng.integers(-1, 2, 2), rng.integers(1, 4, 2)
    box = structure(beopt.TabularClass(shape, low, high))
    for h, (under, over) in enumerate([(low[1], high[1]), (0, 0)]):
        inside = (low[h] <= mdp.rewards[h] + under) & (mdp.rewards[h] + over <= high[h])
        assert boxes.holds_its_targets(mdp, box, h) == inside.all()
