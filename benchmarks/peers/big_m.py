"""The optimistic steps as plain big-M programs: GOLF's in cvxpy and SCIP, OLIVE's in Pyomo."""

import time
import warnings
from typing import Any

import numpy as np

from benchmarks.harness import Bracket, Timing


def _layer(functions: Any, h: int) -> tuple[np.ndarray, float, float, float]:
    """The features of each pair, the bounds on each parameter, and the range of f."""
    pairs = functions.shape[1] * functions.shape[2]
    if functions.kind == "tabular":
        low, high = float(functions.low[h]), float(functions.high[h])
        return np.eye(pairs), low, high, high - low
    design, radius = functions.features[h].astype(float).reshape(pairs, -1), functions.radius[h]
    longest = np.linalg.norm(design, 2 if functions.norm == 2 else 1, axis=1).max()
    return design, -float(radius), float(radius), 2 * float(radius) * longest


def golf_step(functions: Any, data: list[Any], beta: float, cap: float) -> Timing:
    import cvxpy as cp

    started, (horizon, states, actions) = time.perf_counter(), functions.shape
    rows, following, constraints = np.array(data, dtype=float), np.zeros(states), []
    for h in reversed(range(horizon)):
        design, low, high, spread = _layer(functions, h)
        theta, value = cp.Variable(design.shape[1], bounds=[low, high]), cp.Variable(states)
        greedy, f = cp.Variable((states, actions), boolean=True), design @ theta
        constraints += [cp.sum(greedy, axis=1) == 1]
        constraints += [cp.norm(theta) <= high] if functions.kind == "linear" else []
        for a in range(actions):
            own = f[a::actions]
            constraints += [value >= own, value <= own + spread * (1 - greedy[:, a])]
        _, s, a, reward, t, count = rows[rows[:, 0] == h].T
        pairs, weights = (s * actions + a).astype(int), np.sqrt(count)
        left, singular, _ = np.linalg.svd(weights[:, None] * design[pairs], full_matrices=False)
        project = left[:, singular > 1e-9 * singular[0]].T * weights
        errors = project @ (f[pairs] - reward - following[t.astype(int)])
        constraints.append(cp.norm(errors) <= beta**0.5)
        following = value
    problem = cp.Problem(cp.Maximize(following[0]), constraints)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            problem.solve(solver=cp.SCIP, scip_params={"limits/time": cap})
    except cp.SolverError:  # the cap came before any solution
        return Timing(-np.inf, np.inf, time.perf_counter() - started)
    upper = problem.value if problem.status == cp.OPTIMAL else np.inf
    return Timing(problem.value, upper, time.perf_counter() - started)


def exact_olive(mdp: Any, functions: Any, zeta_act: float, zeta_elim: float, cap: float) -> Bracket:
    """The bracket [0, 0] once a function is accepted, and [0, 1] if the cap comes first."""
    deadline, (horizon, states, actions) = time.perf_counter() + cap, mdp.shape
    moves = mdp.transitions.astype(float).reshape(horizon, -1, states)
    rewards, phases = mdp.rewards.astype(float).reshape(horizon, -1), []
    while (left := deadline - time.perf_counter()) > 0:
        if (q := _olive_step(functions, phases, zeta_elim, left)) is None:
            break
        values, law, tests = [*q.max(axis=2), np.zeros(states)], np.eye(states)[0], []
        for h in range(horizon):
            pairs = (law[:, None] * np.eye(actions)[q[h].argmax(axis=1)]).ravel()
            law, reward = pairs @ moves[h], pairs @ rewards[h]
            tests.append(
                (pairs @ q[h].ravel() - reward - law @ values[h + 1], h, pairs, law, reward)
            )
        if sum(test[0] for test in tests) <= horizon * zeta_act:
            return 0, 0
        phases.append(max(tests, key=lambda test: test[0])[1:])
    return 0, 1


def _olive_step(functions: Any, phases: list[Any], zeta: float, seconds: float) -> Any:
    import pyomo.environ as pyo
    from pyomo.contrib.solver.common.results import TerminationCondition
    from pyomo.contrib.solver.solvers.highs import Highs

    horizon, states, actions = functions.shape
    layers, model = [_layer(functions, h) for h in range(horizon)], pyo.ConcreteModel()
    width = layers[0][0].shape[1]
    model.theta = pyo.Var(range(horizon), range(width), bounds=lambda _, h, i: layers[h][1:3])
    model.worth = pyo.Var(range(horizon), range(states))
    model.greedy = pyo.Var(range(horizon), range(states), range(actions), domain=pyo.Binary)
    model.rows = pyo.ConstraintList()

    def dot(weights: np.ndarray, variable: Any, h: int) -> Any:
        return sum(float(w) * variable[h, i] for i, w in enumerate(weights) if w and h < horizon)

    for h, (design, _, _, spread) in enumerate(layers):
        for s in range(states):
            model.rows.add(sum(model.greedy[h, s, :]) == 1)
            for a in range(actions):
                lead = model.worth[h, s] - dot(design[s * actions + a], model.theta, h)
                model.rows.add(lead >= 0)
                model.rows.add(lead <= spread * (1 - model.greedy[h, s, a]))
    for h, pairs, law, reward in phases:
        error = dot(pairs @ layers[h][0], model.theta, h) - dot(law, model.worth, h + 1)
        model.rows.add((reward - zeta, error, reward + zeta))
    model.optimism = pyo.Objective(expr=model.worth[0, 0], sense=pyo.maximize)
    quiet = {"load_solutions": False, "raise_exception_on_nonoptimal_result": False}
    answer = Highs().solve(model, time_limit=seconds, rel_gap=0, abs_gap=1e-6, **quiet)
    if answer.termination_condition != TerminationCondition.convergenceCriteriaSatisfied:
        return None
    answer.solution_loader.load_vars()
    theta = np.reshape([x.value or 0 for x in model.theta.values()], (horizon, width))
    return np.reshape([layer[0] @ row for layer, row in zip(layers, theta)], functions.shape)
