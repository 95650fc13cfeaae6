"""An instance of each class with a shape, and of each family, with answers known on paper."""

from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.numbers import positive
from beopt._instances.tables import HALF, bandit, size
from beopt._model.classes.continuous import LinearClass, TabularClass
from beopt._model.classes.finite import FiniteClass
from beopt._model.classes.polytope import PolytopeClass
from beopt._model.closure import bellman_closure
from beopt._model.distributions import Distributions
from beopt._model.known import Known
from beopt._model.mdp import MDP
from beopt._model.problem import Problem


def _contexts(states: int, actions: int, start: Any = None) -> MDP:
    """One step with no reward, so that the residuals are the functions. The start is uniform."""
    stay = np.repeat(np.eye(states, dtype=int)[:, None], actions, axis=1)
    start = [Fraction(1, states)] * states if start is None else start
    return MDP(stay, np.zeros((states, actions), dtype=int), 1, start)


def _counted(count: int, eps: Fraction, reason: str) -> tuple[Known, ...]:
    return Known("be", count, eps, "dirac", reason=reason), Known(
        "eluder", count, eps, reason=reason
    )


def uneven_box(n: int = 6, eps: Any = "1/4") -> Problem:
    """A box with bounds for each pair: action k has values from 0 to 1/k."""
    n, scale = size(n, "n"), positive(eps, "eps")
    highs = [Fraction(1, k) for k in range(1, n + 1)]
    reason = "each action whose bound is above ε has a witness that is 0 elsewhere"
    known = _counted(sum(high > scale for high in highs), scale, reason)
    return Problem(bandit([0] * n), TabularClass((1, 1, n), 0, [highs]), eps=scale, known=known)


def one_norm(n: int = 4, eps: Any = "2/5") -> Problem:
    """The unit ball of the 1-norm: action k averages k parameters of its own."""
    n, scale = size(n, "n", most=12), positive(eps, "eps")
    counts = np.arange(1, n + 1)
    means = arrays.objects(Fraction(1, k) for k in counts.tolist())
    features = np.repeat(np.diag(means), counts, axis=1)
    reason = "action k reaches 1/k and no more, with the others at 0"
    known = (
        Known("be", sum(means > scale), scale, "dirac", reason=reason),
        Known("eluder", sum(2 * means > scale), scale, reason="a difference reaches twice that"),
    )
    return Problem(bandit([0] * n), LinearClass([features], 1, 1, 1), eps=scale, known=known)


def bounded_lines() -> Problem:
    """The paper's linear class, with values in [0, 1]: lines on three points."""
    functions = PolytopeClass.bounded([[[1, 0], [1, 1], [1, 2]]], 0, 1, horizon=1)
    reason = "the middle, then the ends, by the differences (1, 1, 1), (1, 0, −1), (−1/5, 2/5, 1)"
    known = (
        Known("eluder", 3, HALF, reason=reason),
        Known("rank", 2, reason="only the ends are ever greedy, and a line is free at both"),
    )
    return Problem(bandit([0] * 3), functions, eps=HALF, known=known)


def aggregation(states: int = 6, groups: int = 2, actions: int = 2) -> Problem:
    """State aggregation: the dimensions count the groups, not the states."""
    states, actions = size(states, "states", most=100), size(actions, "actions", most=4)
    groups = size(groups, "groups", most=states)
    functions = PolytopeClass.aggregated((1, states, actions), np.arange(states) % groups)
    reason = "one pair of each group and action; a second would have the first one's value"
    known = _counted(groups * actions, HALF, reason)
    return Problem(_contexts(states, actions), functions, eps=HALF, known=known)


def monotone(states: int = 5) -> Problem:
    """Increasing functions into [0, 1]. They hold the thresholds, so every state counts."""
    states = size(states, "states", most=100)
    known = _counted(states, HALF, "from the lowest state up, each by its threshold")
    functions = PolytopeClass.monotone((1, states, 1))
    return Problem(_contexts(states, 1), functions, eps=HALF, known=known)


def lipschitz(states: int = 5, constant: Any = "1/3") -> Problem:
    """Lipschitz functions into [0, 1], on a line. Their differences hold spikes."""
    states, slope = size(states, "states", most=100), positive(constant, "constant")
    eps = min(2 * slope, Fraction(1)) * Fraction(3, 4)
    known = (Known("eluder", states, eps, reason="a peak minus a dip is a spike above ε"),)
    functions = PolytopeClass.lipschitz((1, states, 1), slope)
    return Problem(_contexts(states, 1), functions, eps=eps, known=known)


def clipped_linear(states: int = 3, horizon: int = 2) -> Problem:
    """Lines clipped to [0, 1], on a grid of parameters, closed under the Bellman operator."""
    states, horizon = size(states, "states", 50, least=2), size(horizon, "horizon", most=20)
    moves, rewards = arrays.zeros((states, 2, states)), arrays.zeros((states, 2))
    for s in range(states):
        moves[s, 0, max(s - 1, 0)] = 1
        np.add.at(moves[s, 1], [s, min(s + 1, states - 1)], np.array(HALF))
    rewards[-1], rewards[0, 0] = Fraction(1, horizon), Fraction(1, 4 * horizon)
    mdp = MDP(moves, rewards, horizon, action_names=("down", "up"))

    def clipped(theta: dict[str, Fraction], h: int, s: int, a: int) -> Any:
        return min(max(theta["offset"] + theta["slope"] * (s + a - 1), 0), 1)

    grid = {"slope": [-HALF, HALF], "offset": [0, HALF, 1]}
    closure = bellman_closure(mdp, FiniteClass.from_formula(clipped, grid, mdp.shape))
    known = (
        Known("complete", True, reason="the closure holds every backup"),
        Known("realizable", True, reason="Q* is a chain of backups of 0"),
    )
    return Problem(mdp, closure, eps=Fraction(1, 10), known=known)


def families(actions: int = 3) -> Problem:
    """The box [0, 1] under every family of distributions. One of the three states is never met."""
    n, eps = size(actions, "actions", most=4, least=2), Fraction(1, 100)
    mdp = _contexts(3, n, [HALF, HALF, 0])
    policies = [np.zeros((1, 3), dtype=int), np.full((1, 3, n), Fraction(1, n))]
    own = Distributions.from_policies(mdp, policies, names=("first", "uniform"))
    known = (
        Known("be", 3 * n, eps, "dirac", reason="every pair has a witness of its own"),
        Known("be", 2 * n, eps, "reachable", reason="the same, in the two states that are met"),
        Known("be", 2, eps, "custom", reason="the uniform policy plays what the first does not"),
    )
    return Problem(mdp, TabularClass(mdp.shape, 0, 1), eps=eps, known=known, distributions=own)
