"""Seeded optimistic steps: a class, counted transitions and β."""

from typing import Any

import numpy as np

import beopt

Case = tuple[Any, list[Any], float]
REGIONS = ("ball", "cube", "1-norm ball", "polytope")


def random_mdp(states: int, actions: int, horizon: int, seed: int) -> beopt.MDP:
    """Three successors for each pair, and rewards in tenths."""
    rng, shape = np.random.default_rng(seed), (horizon, states, actions)
    weights = np.zeros((*shape, states))
    for pair in np.ndindex(shape):
        weights[pair][rng.choice(states, 3, replace=False)] = rng.integers(1, 10, 3)
    return beopt.MDP(
        weights / weights.sum(axis=3, keepdims=True), rng.integers(11, size=shape) / 10
    )


def tabular(states: int, actions: int, horizon: int, seed: int, clipped: bool = False) -> Case:
    """The box holds every target, unless it is `clipped` to three quarters of that height."""
    mdp = random_mdp(states, actions, horizon, seed)
    box = beopt.TabularClass(mdp.shape, 0, np.arange(horizon, 0, -1) * (0.75 if clipped else 1))
    return box, _uniform_data(mdp, 25 * states * actions, seed), 1


def linear(states: int, actions: int, horizon: int, d: int, seed: int) -> Case:
    options = {"states": states, "actions": actions, "horizon": horizon, "d": d, "seed": seed}
    problem = beopt.catalogue.get("linear-mdp", **options)
    ball = beopt.LinearClass(problem.functions.features, 3)
    return ball, _uniform_data(problem.mdp, 4 * states * actions, seed), 0.2


def misspecified(region: str, states: int, horizon: int, d: int, seed: int) -> Case:
    """Two actions, and rewards of either sign that a small region cannot fit."""
    rng = np.random.default_rng(seed)
    features = rng.integers(-4, 9, (horizon, states, 2, d)) / 8
    if region == "polytope":
        functions: Any = beopt.PolytopeClass.bounded(features, -0.25, 0.5)
    else:
        functions = beopt.LinearClass(features, 0.5, dict(zip(REGIONS, (2, "inf", 1)))[region])
    data = [
        (h, *rng.integers((states, 2)), rng.integers(-8, 9) / 8, rng.integers(states), 2)
        for h in range(horizon)
        for _ in range(2 * states)
    ]
    return functions, data, 0.1


def _uniform_data(mdp: beopt.MDP, episodes: int, seed: int) -> list[Any]:
    rng, (_, states, actions) = np.random.default_rng(seed), mdp.shape
    visits, rewards, data = episodes * np.eye(states, dtype=int)[0], mdp.rewards.astype(float), []
    for h, moves in enumerate(mdp.transitions.astype(float)):
        counts = rng.multinomial(rng.multinomial(visits, np.full(actions, 1 / actions)), moves)
        data += [(h, s, a, rewards[h, s, a], t, counts[s, a, t]) for s, a, t in np.argwhere(counts)]
        visits = counts.sum(axis=(0, 1))
    return data
