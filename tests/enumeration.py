"""The optimistic steps by plain enumeration: one convex program for every greedy pattern."""

import itertools

import cvxpy as cp
import numpy as np

import beopt
from beopt._exact.arrays import rational_array
from beopt._model.classes.parametric import Entries
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.regions.box import Box


class PairBoxes(FunctionClass):
    """low ≤ f ≤ high, with bounds of shape (H, S, A), built from the protocol alone."""

    kind = "pair-boxes"

    def __init__(self, low, high):
        self.shape = low.shape
        ends = zip(rational_array(low, "low"), rational_array(high, "high"))
        self._structure = Entries(self.shape, [Box(a.size, a, b) for a, b in ends])

    def log_covering_number(self, radius):
        raise NotImplementedError


def _design(functions, h):
    return structure(functions).design(h).astype(float)


def inside_region(functions, h, theta):
    limits = structure(functions).regions[h].constraints
    constraints = [theta >= limits.low.astype(float), theta <= limits.high.astype(float)]
    if limits.inequalities is not None:
        matrix, ends = (part.astype(float) for part in limits.inequalities)
        constraints.append(matrix @ theta <= ends)
    for matrix, offset in limits.ellipsoids:
        constraints.append(cp.norm(matrix.astype(float) @ theta + offset.astype(float)) <= 1)
    return constraints


def _best_over_patterns(functions, start, constrain):
    horizon, states, actions = functions.shape
    layers, constraints = [], []
    for h in range(horizon):
        theta = cp.Variable(_design(functions, h).shape[1])
        layers.append(_design(functions, h) @ theta)
        constraints += inside_region(functions, h, theta)
    choices = [cp.Parameter((states, states * actions)) for _ in range(horizon)]
    values = [choice @ layer for choice, layer in zip(choices, layers)]
    for value, layer in zip(values, layers):
        constraints += [value >= layer[a::actions] for a in range(actions)]
    constraints += constrain(layers, [*values, np.zeros(states)])
    problem = cp.Problem(cp.Maximize(start @ values[0]), constraints)
    best = -np.inf
    for flat in itertools.product(range(actions), repeat=horizon * states):
        for choice, pattern in zip(choices, np.reshape(flat, (horizon, states))):
            choice.value = np.eye(states * actions)[np.arange(states) * actions + pattern]
        problem.solve(solver=cp.CLARABEL)
        best = max(best, problem.value)
    return best


def _errors(functions, rows, layers, values):
    h, s, a, r, t = map(np.array, zip(*rows))
    pairs = s * functions.shape[2] + a
    return pairs, layers[h[0]][pairs] - r.astype(float) - values[h[0] + 1][t]


def golf_value(functions, data, beta, start):
    def constrain(layers, values):
        constraints = []
        for h in range(len(layers)):
            if rows := [row for row in data if row[0] == h]:
                pairs, errors = _errors(functions, rows, layers, values)
                design = _design(functions, h)[pairs]
                projected = design @ np.linalg.pinv(design, rcond=1e-10) @ errors
                constraints.append(cp.norm(projected) <= beta**0.5 if beta else projected == 0)
        return constraints

    return _best_over_patterns(functions, start, constrain)


def olive_value(functions, batches, zeta, start):
    def constrain(layers, values):
        means = (cp.sum(_errors(functions, b, layers, values)[1]) / len(b) for b in batches)
        return [cp.abs(mean) <= zeta for mean in means]

    return _best_over_patterns(functions, start, constrain)


def random_step(seed):
    """A class, transitions and a start. Boxes and balls bind, and designs are often singular."""
    rng = np.random.default_rng(seed)
    shape = horizon, states, actions = [(2, 2, 2), (3, 2, 2), (2, 2, 3), (2, 3, 2)][seed // 4 % 4]
    least = -0.5 * (seed % 3 == 0)
    to_go = np.arange(horizon, 0, -1)
    if seed % 4 == 0:
        functions = beopt.TabularClass(shape, least * to_go, to_go)
    elif seed % 4 == 1:
        low = rng.integers(-2, 3, horizon) / 4
        functions = beopt.TabularClass(shape, low, low + rng.integers(1, 7, horizon) / 4)
    else:
        features = rng.integers(-2, 3, (*shape, rng.integers(1, 4))) / 2
        radius = rng.integers(1, 7, horizon) / 2
        functions = beopt.LinearClass(features, radius, 2 if seed % 4 == 2 else "inf")
    data = [
        (h, *map(int, rng.integers((states, actions))), reward, int(rng.integers(states)))
        for h in range(horizon)
        for reward in rng.uniform(least, 1, rng.integers(1, 14)).round(1).tolist()
    ]
    start = np.full(states, 1 / states) if seed % 5 == 0 else np.eye(states)[0]
    return functions, data, start
