"""What the bounds need to know of a GOLF run. It is scored against the true MDP."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._learners.golf_run import GolfRun, steps_of
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.mdp import MDP, dense_law, dynamics_of, expectation, pair_laws, start_of
from beopt._model.problem import FunctionClass
from beopt._optimism.result import StepResult
from beopt._runtime.tolerances import NOISE

_ROUNDING = 1e-14  # of a residual in floats, beside the largest number that it is made of
_CLEAR = 1e8  # floats are used for residuals this far above their rounding


@dataclass(frozen=True)
class Trace:
    """Arrays by step. With g_k the residual and μ_k the law of episode k:

    `mean_load` is max_k Σ_{t<k} (E_{μ_t} g_k)². `visit_load` is the same on the points visited, and
    `fit_load` on the pairs visited. `large` brackets #{k : |E_{μ_k} g_k| > ε}.
    The loads are float sums, held as fractions so that they cannot underflow. `rounding` bounds
    the error of one residual.
    """

    mean_load: Exact
    visit_load: Exact
    fit_load: Exact
    large: Indices
    largest_residual: float
    rounding: float


def exact_function(functions: FunctionClass, step: StepResult) -> Exact:
    """The values, (H, S, A), of the function that a step chose."""
    if isinstance(inner := structure(functions), Listed):
        return inner.function(step.member)
    assert step.q is not None
    return arrays.objects(map(Fraction, step.q.flat)).reshape(functions.shape)


def own_errors(mdp: MDP, q: Exact) -> list[Fraction]:
    """𝓔(f, π_f, h) for every step."""
    laws = pair_laws(mdp, q.argmax(axis=2))
    return [expectation(law, residual.ravel()) for law, residual in zip(laws, mdp.residuals(q))]


def _residuals(
    mdp: MDP, functions: FunctionClass, played: list[StepResult], q: Floats
) -> tuple[Floats, float]:
    """The residuals of the played functions `q`, (n, H, S·A), and a bound on their error."""
    horizon, states, _ = mdp.shape
    values = np.concatenate([q.max(axis=3), np.zeros((len(q), 1, states))], axis=1)
    residuals = q.reshape(len(q), horizon, -1).copy()
    for h, step in enumerate(dynamics_of(mdp)):
        residuals[:, h] -= arrays.floats(step.mean_reward) + values[:, h + 1] @ step.sparse_matrix.T
    rounding = _ROUNDING * float(np.abs(q).max() + np.abs(residuals).max())
    if np.abs(residuals).max() > _CLEAR * rounding:
        return residuals, rounding
    exact = [mdp.residuals(exact_function(functions, step)) for step in played]
    residuals = arrays.floats(exact).reshape(residuals.shape)
    return residuals, _ROUNDING * float(np.abs(residuals).max())


def trace(mdp: MDP, functions: FunctionClass, run: GolfRun, eps: Fraction) -> Trace:
    """Score a run that played at least one episode. Each distinct function is scored once."""
    horizon, states, actions = mdp.shape
    played = list(dict.fromkeys(steps_of(run)))
    number = {step: i for i, step in enumerate(played)}
    by_episode = np.array([number[step] for step in steps_of(run)])
    # A function's load is greatest in the last episode that plays it.
    last_episode = {i: k for k, i in enumerate(by_episode.tolist())}
    greedy_pairs = np.arange(states) * actions + np.array([step.policy for step in played])
    visited = np.array([s * actions + a for _, s, a, _, _ in run.data]).reshape(-1, horizon)
    all_residuals, rounding = _residuals(mdp, functions, played, np.array([s.q for s in played]))
    unit = float(np.abs(all_residuals).max()) or 1.0
    noise = rounding + NOISE * (unit + float(eps))
    exact_errors = cache(lambda i: own_errors(mdp, exact_function(functions, played[i])))

    state_laws = np.tile(arrays.floats(dense_law(start_of(mdp), states)), (len(played), 1))
    loads, large, largest = np.zeros((3, horizon)), np.zeros((horizon, 2), dtype=np.int64), 0.0
    for h, step in enumerate(dynamics_of(mdp)):
        on_pairs = all_residuals[:, h]
        pair_law = np.zeros(on_pairs.shape)
        np.put_along_axis(pair_law, greedy_pairs[:, h], state_laws, axis=1)
        residuals, laws, points = on_pairs, pair_law, visited[:, h]
        if run.kind == "v":
            residuals = np.take_along_axis(on_pairs, greedy_pairs[:, h], axis=1)
            laws, points = state_laws, points // actions
        for i, k in last_episode.items():
            means = (laws @ residuals[i])[by_episode[:k]]
            terms = means, residuals[i, points[:k]], on_pairs[i, visited[:k, h]]
            loads[:, h] = np.maximum(loads[:, h], [np.square(term / unit).sum() for term in terms])
        above = np.abs((residuals * laws).sum(axis=1)) - float(eps)
        if isinstance(structure(functions), Listed):  # its near ties are settled in rationals
            for i in np.flatnonzero(np.abs(above) <= noise):
                above[i] = np.inf if abs(exact_errors(i)[h]) > eps else -np.inf
        large[h] = (above[by_episode] > noise).sum(), (above[by_episode] >= -noise).sum()
        largest = max(largest, float(np.abs(residuals).max()))
        state_laws = pair_law @ step.sparse_matrix
    mean, visit, fit = (arrays.objects(map(Fraction, row)) * Fraction(unit) ** 2 for row in loads)
    return Trace(mean, visit, fit, large, largest, rounding)
