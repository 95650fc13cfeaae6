"""The published cases, and fresh instances of the same kinds."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import beopt

CASES = Path(__file__).parent.parent / "tests" / "cases"
TABLE_KINDS = ("dirac", "greedy", "lowrank", "sparse")
EPS = 50
_COLUMNS = {30: 20, 50: 30, 70: 34, 100: 40, 150: 50}


def table(kind: str, rows: int, seed: int | None = None) -> np.ndarray:
    """Integers on a scale of 1,000. Without a seed, the published table."""
    if seed is None:
        return np.loadtxt(CASES / "tables" / f"{kind}-{rows}.csv", np.int64, delimiter=",")
    rng, columns = np.random.default_rng(seed), _COLUMNS[rows]
    if kind == "sparse":
        return 1000 * (rng.random((rows, columns)) < 0.3)
    if kind == "lowrank":
        values = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)) / 8
    else:
        values = _residual_means(rng, rows, columns // 2, kind == "greedy")
    return np.rint(1000 * values).astype(np.int64)


def _residual_means(rng: np.random.Generator, count: int, states: int, greedy: bool) -> np.ndarray:
    """The middle step of a random MDP with two actions, for `count` random functions."""
    moves = rng.dirichlet(np.full(states, 0.2), (states, 2))
    q = rng.random((count, 3, states, 2)) * np.array([1, 2 / 3, 1 / 3])[:, None, None]
    targets = rng.random((states, 2)) / 3 + np.einsum("sat,nt->nsa", moves, q[:, 2].max(axis=2))
    residuals = (q[:, 1] - targets).reshape(count, -1)
    if not greedy:
        return residuals
    plays = np.eye(2)[q.argmax(axis=3)]
    reached = np.einsum("nsa,sat->nt", plays[:, 0], moves) / states
    return residuals @ (reached[..., None] * plays[:, 1]).reshape(count, -1).T


def ladder() -> dict[str, dict[str, Any]]:
    return {case["name"]: case for case in json.loads((CASES / "golf-ladder.json").read_text())}


def random_mdp(states: int, actions: int, horizon: int, seed: int) -> beopt.MDP:
    """Three successors for each pair, and rewards in tenths."""
    rng, shape = np.random.default_rng(seed), (horizon, states, actions)
    weights = np.zeros((*shape, states))
    for pair in np.ndindex(shape):
        weights[pair][rng.choice(states, 3, replace=False)] = rng.integers(1, 10, 3)
    return beopt.MDP(
        weights / weights.sum(axis=3, keepdims=True), rng.integers(11, size=shape) / 10
    )


def golf_case(name: str, seed: int | None = None) -> tuple[Any, list[Any], float]:
    """The class, the counted transitions and β of a step named kind-SxAxH."""
    if seed is None:
        case = ladder()[name]
        if "features" in case:
            functions = beopt.LinearClass(case["features"], case["radius"], 2, case["shape"][0])
            return functions, case["data"], case["beta"]
        return beopt.TabularClass(case["shape"], case["low"], case["high"]), case["data"], 1
    kind, sizes = name.split("-")
    states, actions, horizon = map(int, sizes.split("x"))
    if kind == "tabular":
        mdp = random_mdp(states, actions, horizon, seed)
        box = beopt.TabularClass(mdp.shape, 0, np.arange(horizon, 0, -1))
        return box, _uniform_data(mdp, 25 * states * actions, seed), 1
    options = {"states": states, "actions": actions, "horizon": horizon, "d": 3, "seed": seed}
    problem = beopt.catalogue.get("linear-mdp", **options)
    ball = beopt.LinearClass(problem.functions.features, 3)
    return ball, _uniform_data(problem.mdp, 4 * states * actions, seed), 0.2


def _uniform_data(mdp: beopt.MDP, episodes: int, seed: int) -> list[Any]:
    rng, (_, states, actions) = np.random.default_rng(seed), mdp.shape
    visits, rewards, data = episodes * np.eye(states, dtype=int)[0], mdp.rewards.astype(float), []
    for h, moves in enumerate(mdp.transitions.astype(float)):
        counts = rng.multinomial(rng.multinomial(visits, np.full(actions, 1 / actions)), moves)
        data += [(h, s, a, rewards[h, s, a], t, counts[s, a, t]) for s, a, t in np.argwhere(counts)]
        visits = counts.sum(axis=(0, 1))
    return data


def points(count: int, d: int, seed: int = 0) -> np.ndarray:
    """Features in the unit ball, in hundredths."""
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(count, d))
    lengths = rng.uniform(0.2, 0.99, (count, 1)) / np.linalg.norm(directions, axis=1, keepdims=True)
    return (directions * lengths).round(2)
