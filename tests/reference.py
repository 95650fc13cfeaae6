"""Slow answers written straight from the definitions, and the shared test cases."""

import itertools
import json
from fractions import Fraction
from pathlib import Path

import numpy as np

import beopt

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
CLASS_KINDS = ("finite", "product", "tabular", "linear")


def cases(name):
    return json.loads((CASES / f"{name}.json").read_text())


def case_class(case):
    if "features" in case:
        horizon = case["shape"][0]
        return beopt.LinearClass(case["features"], case["radius"], case.get("norm", 2), horizon)
    return beopt.TabularClass(case["shape"], case["low"], case["high"])


def random_problem(kind, seed, **options):
    sizes = {"states": 2, "actions": 2, "horizon": 2, "count": 2}
    return beopt.catalogue.get("random", kind=kind, seed=seed, **sizes | options)


def transitions(rows):
    return [tuple(row[:5]) for row in rows for _ in range(row[5])]


def dimension(table, eps):
    """Extend every valid sequence in every way."""
    squares = [[Fraction(x) ** 2 for x in row] for row in table]
    states, length = {(frozenset(), Fraction(eps) ** 2, None)}, -1
    while states:
        length += 1
        longer = set()
        for used, scale, weakest in states:
            for row in squares:
                load = max(scale, sum(row[j] for j in used))
                for j, value in enumerate(row):
                    least = value if weakest is None else min(weakest, value)
                    if load < least:
                        longer.add((used | {j}, load, least))
        states = longer
    return length


def assert_valid(result, table):
    assert len(result.sequence) == len(result.witnesses) == result.lower
    assert result.scale_squared >= result.eps**2
    for i, g in enumerate(result.witnesses):
        row = [Fraction(table[g][j]) ** 2 for j in result.sequence]
        assert sum(row[:i]) <= result.scale_squared < row[i]


def members(functions):
    if isinstance(functions, beopt.FiniteClass):
        return list(functions.q)
    return [np.stack(layers) for layers in itertools.product(*functions.layers)]


def residual(mdp, f, h):
    following = f[h + 1].max(axis=1) if h + 1 < len(f) else np.zeros(f.shape[1], int)
    return f[h] - mdp.rewards[h] - mdp.transitions[h].dot(following)


def state_law(mdp, f, h):
    law = mdp.start
    for t in range(h):
        law = sum(law[s] * mdp.transitions[t, s, f[t, s].argmax()] for s in range(len(law)))
    return law


def bellman_table(mdp, functions, h, family, kind):
    """Rows and columns for every member, without any merging."""
    _, states, actions = mdp.shape
    rows, columns = set(), set()
    for f in members(functions):
        greedy, law = f[h].argmax(axis=1), state_law(mdp, f, h)
        if kind == "q":
            rows.add(tuple(residual(mdp, f, h).flat))
            columns.add(tuple((law[:, None] * np.eye(actions, dtype=int)[greedy]).flat))
        else:
            rows.add(tuple(residual(mdp, f, h)[np.arange(states), greedy]))
            columns.add(tuple(law))
    if family == "dirac":
        return [list(row) for row in rows]
    return [[sum(x * p for x, p in zip(row, law)) for law in columns] for row in rows]


def loss(data, h, layer, following):
    values = following.max(axis=1) if following is not None else np.zeros(len(layer), int)
    return sum((layer[s, a] - r - values[t]) ** 2 for step, s, a, r, t in data if step == h)


def sampled_members(functions, count, rng):
    """Members of a continuous class, on a coarse grid so that ties and corners occur."""
    horizon, states, actions = functions.shape
    drawn = []
    for _ in range(count):
        layers = []
        for h in range(horizon):
            if functions.kind == "tabular":
                shares = rng.integers(3, size=(states, actions)) * Fraction(1, 2)
                layers.append(functions.low[h] + shares * (functions.high[h] - functions.low[h]))
                continue
            theta = rng.integers(-4, 5, size=functions.features.shape[-1]) * Fraction(1, 4)
            while functions.norm == 2 and theta.dot(theta) > 1:
                theta = theta * Fraction(9, 10)
            layers.append(functions.features[h].dot(theta * functions.radius[h]))
        drawn.append(layers)
    return beopt.FiniteClass(np.array(drawn, dtype=object))
