"""The published cases, and fresh instances of the same kinds."""

from pathlib import Path

import numpy as np

CASES = Path(__file__).parent.parent / "tests" / "cases"
TABLE_KINDS = ("dirac", "greedy", "lowrank", "sparse")
EPS = 50
SEEDS = range(701, 706)  # no test uses them; move on to others after tuning on these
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


def points(count: int, d: int, seed: int = 0) -> np.ndarray:
    """Features in the unit ball, in hundredths."""
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(count, d))
    lengths = rng.uniform(0.2, 0.99, (count, 1)) / np.linalg.norm(directions, axis=1, keepdims=True)
    return (directions * lengths).round(2)
