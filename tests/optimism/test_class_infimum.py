"""GOLF's set with the infimum over the class, against searches written from the definition."""

import itertools
import json
from fractions import Fraction as F

import cvxpy as cp
import enumeration
import numpy as np
import pytest
from typer.testing import CliRunner

import beopt
from beopt._cli.main import app
from beopt._learners import golf
from beopt._model.classes.structure import structure
from beopt._optimism import class_confidence
from beopt._optimism.infimum import misfit
from beopt._optimism.monotone.driver import MonotoneSearch

FEATURES, BOXES = ("ball", "cube", "diamond", "triangle"), ("box", "pair-boxes")
KINDS = FEATURES + BOXES
PAPER = beopt.TabularClass((2, 2, 1), 0, 1), [(0, 0, 0, 0.5, 1, 20), (1, 1, 0, 0.9, 0, 20)], 0.1


def drawn(kind, seed, scale=F(1)):
    """Two steps of two parameters each, with rewards that push the fits out of the class."""
    rng = np.random.default_rng(seed)
    shape = (2, 2, 2) if kind in FEATURES else [(2, 1, 2), (2, 2, 1)][seed % 2]
    features, low = rng.integers(-2, 5, (*shape, 2)) / 4, rng.integers(-1, 3, shape) * scale / 4
    functions = {
        "ball": lambda: beopt.LinearClass(features, scale, 2),
        "cube": lambda: beopt.LinearClass(features, scale * 3 / 4, "inf"),
        "diamond": lambda: beopt.LinearClass(features, scale, 1),
        "triangle": lambda: beopt.PolytopeClass(
            features, [[-4, 0], [0, -4], [4, 4]], [2 * scale, scale, 3 * scale]
        ),
        "box": lambda: beopt.TabularClass(shape, low[:, 0, 0], low[:, 0, 0] + scale),
        "pair-boxes": lambda: beopt.TabularClass(
            shape, low, low + rng.integers(1, 5, shape) * scale / 4
        ),
    }[kind]()
    data = [
        (h, *map(int, rng.integers(shape[1:])), rng.integers(-8, 9) / 8, rng.integers(shape[1]))
        for h in range(2)
        for _ in range(rng.integers(3, 9))
    ]
    return functions, data, [0.05, 0.3][seed // 2 % 2]


def layers_on_a_grid(functions, h, count):
    """The grid is denser on the region's edge, where the best fits lie."""
    inner = structure(functions)
    limits = inner.regions[h].constraints
    axes = (np.linspace(float(a), float(b), count) for a, b in zip(limits.low, limits.high))
    thetas = np.array(list(itertools.product(*axes)))
    if limits.inequalities:
        matrix, ends = (x.astype(float) for x in limits.inequalities)
        thetas = thetas[(thetas @ matrix.T <= ends + 1e-12).all(axis=1)]
    if limits.ellipsoids:
        thetas /= np.maximum(np.linalg.norm(thetas, axis=1, keepdims=True), 1)
    return (thetas @ inner.design(h).astype(float).T).reshape(-1, *functions.shape[1:])


def losses(layers, values, data, h):
    """Of each layer against each vector of next values."""
    _, s, a, r, t = map(np.array, zip(*(row for row in data if row[0] == h)))
    own, targets = layers[:, s, a], r + values[:, t]
    return (own**2).sum(axis=1)[:, None] - 2 * own @ targets.T + (targets**2).sum(axis=1)


def best_on_a_grid(functions, data, beta):
    first, last = (layers_on_a_grid(functions, h, 61) for h in range(2))
    at_last = losses(last, np.zeros((1, functions.shape[1])), data, 1)[:, 0]
    at_first = losses(first, last[at_last <= at_last.min() + beta].max(axis=2), data, 0)
    return first[(at_first <= at_first.min(axis=0) + beta).any(axis=1), 0].max()


def excess_by_cvxpy(functions, data, q):
    excess = []
    for h, values in enumerate([*q[1:].max(axis=2), np.zeros(functions.shape[1])]):
        _, s, a, r, t = map(np.array, zip(*(row for row in data if row[0] == h)))
        design = structure(functions).design(h).astype(float)[s * functions.shape[2] + a]
        theta, targets = cp.Variable(design.shape[1]), r + values[t]
        loss = cp.Minimize(cp.sum_squares(design @ theta - targets))
        least = cp.Problem(loss, enumeration.inside_region(functions, h, theta)).solve(cp.CLARABEL)
        excess.append(((q[h, s, a] - targets) ** 2).sum() - least)
    return np.array(excess)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_the_step_agrees_with_a_grid_and_its_function_is_a_member(kind, seed):
    functions, data, beta = drawn(kind, seed)
    step = beopt.golf_step(functions, data, beta, infimum="class")
    assert (step.stop, step.miss, step.infimum) == (None, 0, "class")
    # The grid overrates the infimum by less than 0.005.
    assert best_on_a_grid(functions, data, beta - 0.005) <= step.upper + 1e-9
    assert step.value <= best_on_a_grid(functions, data, beta) + 0.07
    found = beopt.golf_membership(functions, data, beta, step.q, infimum="class")
    assert found.inside
    assert found.excess == pytest.approx(excess_by_cvxpy(functions, data, step.q), abs=1e-6)
    try:
        span = beopt.golf_step(functions, data, beta)
    except beopt.EmptyConfidenceSet:
        assert not step.infima_agree
    else:
        assert span.value <= step.upper
        if span.infima_agree or step.infima_agree:
            assert span.value == pytest.approx(step.value, abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", BOXES)
def test_a_box_has_the_same_step_with_and_without_its_monotone_rules(kind, seed, monkeypatch):
    functions, data, beta = drawn(kind, 10 + seed)
    fast = beopt.golf_step(functions, data, beta, infimum="class")
    monkeypatch.setattr(MonotoneSearch, "run", lambda *_: None)
    slow = beopt.golf_step(functions, data, beta, infimum="class")
    monkeypatch.setattr(class_confidence, "plain_values", lambda *_: None)
    slowest = beopt.golf_step(functions, data, beta, infimum="class")
    for step in (slow, slowest):
        assert (step.value, step.upper) == pytest.approx((fast.value, fast.upper), abs=1e-6)


@pytest.mark.parametrize("kind", FEATURES)
def test_chords_and_cvxpy_give_the_step_that_corners_give(kind, monkeypatch):
    functions, data, beta = drawn(kind, 1)
    expected = pytest.approx(
        beopt.golf_step(functions, data, beta, infimum="class").value, abs=1e-6
    )
    assert beopt.golf_step(functions, data, beta, infimum="class", method="cvxpy").value == expected
    monkeypatch.setattr(misfit, "_MOST_CORNER_COORDINATES", 0)
    step = beopt.golf_step(functions, data, beta, infimum="class")
    assert step.value == expected and step.upper == expected


def test_a_plateau_at_the_top_of_the_class_is_left_by_branching_on_actions():
    first = [[[1, -4], [8, 8], [4, 5]], [[-4, 3], [0, -1], [1, 3]], [[-2, 0], [8, 3], [5, -1]]]
    last = [[[-4, -4], [0, 3], [4, 7]], [[3, -4], [0, 7], [8, 8]], [[0, 0], [2, -2], [3, -1]]]
    data = [(0, 2, 0, -0.375, 1, 2), (0, 2, 1, 0.5, 0, 3), (0, 1, 0, 0.5, 1, 2)]
    data += [(1, 2, 2, 0.75, 1, 3), (1, 1, 2, 0.5, 1, 1), (1, 1, 0, 1.0, 0, 1)]
    data += [(1, 1, 1, 0.5, 2, 2), (1, 1, 2, 0.0, 0, 2)]
    functions = beopt.LinearClass(np.array([first, last]) / 8, 0.75)
    step = beopt.golf_step(functions, data, 0.5, infimum="class")
    assert step.stop is None and step.nodes < 1_000


def test_the_papers_box_has_a_member_where_the_spans_set_is_empty():
    with pytest.raises(beopt.EmptyConfidenceSet, match='infimum="class"'):
        beopt.golf_step(*PAPER)
    step = beopt.golf_step(*PAPER, infimum="class")
    assert (step.value, step.upper, step.infima_agree) == (1, 1, False)
    for infimum, inside in [("span", False), ("class", True)]:
        found = beopt.golf_membership(*PAPER, step.q, infimum=infimum)
        assert (found.inside, found.infima_agree) == (inside, False)
    with pytest.raises(beopt.InputError, match="infimum"):
        beopt.golf_step(*PAPER, infimum="paper")


@pytest.mark.parametrize("infimum", ["span", "class"])
@pytest.mark.parametrize(
    "functions",
    [beopt.TabularClass((2, 1, 1), 0, [2, 1]), beopt.LinearClass([[[1]]], 5, horizon=2)],
)
def test_a_class_that_holds_every_fit_says_that_the_infima_agree(functions, infimum):
    step = beopt.golf_step(functions, [(h, 0, 0, 0.5, 0, 4) for h in (0, 1)], 0.04, infimum=infimum)
    assert step.value == pytest.approx(1.2) and step.infima_agree


@pytest.mark.parametrize("norm", [2, "inf"])
def test_a_tie_with_beta_is_decided_in_rationals(norm):
    functions = beopt.LinearClass([np.eye(2)], 5, norm, horizon=1)
    data, q = [(0, 0, 0, 6, 0), (0, 0, 1, 8, 0)], [[[3, 3]]]
    excess = 34 - (25 if norm == 2 else 10)
    for beta, inside in [(excess, True), (excess - F(1, 10**30), False)]:
        assert beopt.golf_membership(functions, data, beta, q, infimum="class").inside == inside


@pytest.mark.parametrize("scale", [F(1, 10**12), F(10**12)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_step_moves_with_the_units(kind, scale):
    functions, data, beta = drawn(kind, 1)
    plain = beopt.golf_step(functions, data, beta, infimum="class")
    rows = [(h, s, a, scale * F(r), t) for h, s, a, r, t in data]
    wider = drawn(kind, 1, scale)[0]
    step = beopt.golf_step(wider, rows, F(str(beta)) * scale**2, infimum="class")
    assert step.value / scale == pytest.approx(plain.value, abs=1e-9) and not step.miss


def test_a_time_limit_leaves_a_true_bracket_with_a_member():
    functions, data, beta = drawn("ball", 1)
    value = beopt.golf_step(functions, data, beta, infimum="class").value
    step = beopt.golf_step(functions, data, beta, time_limit=0, infimum="class")
    assert step.stop == "time-limit" and step.value <= value <= step.upper
    assert beopt.golf_membership(functions, data, beta, step.q, infimum="class")


def test_the_cvxpy_problem_is_given_only_where_the_set_is_convex():
    box, data = beopt.TabularClass((1, 1, 1), 0, 1), [(0, 0, 0, -3, 0)]
    problem = beopt.golf_problem(box, data, 3.25, [[0]], infimum="class")  # 3.5² − 3² = 3.25
    assert problem.solve(solver=cp.CLARABEL) == pytest.approx(0.5)
    with pytest.raises(beopt.InputError, match="not convex"):
        beopt.golf_problem(*PAPER, [[0, 0], [0, 0]], infimum="class")


def clipped_problem():
    """Q* is in [0, 1], but a target with the reward 1 is above it."""
    mdp = beopt.MDP([[[0.5, 0.5]] * 2] * 2, [[[0, 1], [0, 0.6]]] * 2, 2)
    return mdp, beopt.TabularClass(mdp.shape, 0, [1, 0.5])


@pytest.mark.parametrize("linear", [False, True])
def test_each_episode_of_a_run_is_the_cold_step(linear):
    mdp, functions = clipped_problem()
    if linear:
        functions = beopt.LinearClass([np.eye(2)] * 2, [1, 0.5], "inf", 2)
    run = beopt.golf(mdp, functions, 12, 0.02, seed=1, infimum="class")
    assert (run.episodes, run.exact, run.infimum, run.infima_agree) == (12, True, "class", False)
    assert not run.misses.any()
    excess = []
    for k in range(12):
        before = functions, run.data[: 2 * k], 0.02
        cold = beopt.golf_step(*before, infimum="class")
        assert run.optimism[k] == pytest.approx(cold.value, abs=1e-6)
        found = beopt.golf_membership(*before, mdp.optimal_q, infimum="class")
        assert run.optimal_in_set[k] == found.inside
        excess.append(found.excess.max())
    assert run.least_beta == pytest.approx(max(excess))


def test_the_pilots_of_a_calibrated_beta_use_the_runs_infimum(monkeypatch):
    pilots, calibrate = [], golf.calibrated_beta

    def recorded(pilot, *rest):
        pilots.append(pilot(0.1, 0))
        return calibrate(pilot, *rest)

    monkeypatch.setattr(golf, "calibrated_beta", recorded)
    run = beopt.golf(*clipped_problem(), 10, "calibrated", 0, infimum="class")
    assert (pilots[0].infimum, run.infimum, run.episodes) == ("class", "class", 10)


def test_the_flag_and_the_sweep_reach_the_run(tmp_path):
    mdp = beopt.MDP([[[1]]], [[1]], 1)
    beopt.save(path := tmp_path / "m.json", mdp, beopt.TabularClass(mdp.shape, 0, 0.5))
    command = ["golf", str(path), "--episodes", "9", "--beta", "1.1", "--json"]
    span, own = (
        json.loads(CliRunner().invoke(app, command + flag).stdout)
        for flag in ([], ["--infimum", "class"])
    )
    assert (span["stop"], span["infimum"]) == ("empty-set", "span")
    assert 'infimum="class"' in span["message"]
    assert (own["episodes"], own["infimum"], own["infima_agree"]) == (9, "class", False)
    grid = {"tasks": "golf", "episodes": 9, "beta": 1.1, "infimum": ["span", "class"], "jobs": 1}
    records = beopt.sweep(path, tmp_path / "runs.jsonl", **grid)
    assert [record["result"]["played"] for record in records] == [5, 9]
