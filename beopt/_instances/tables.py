"""Instances with one step and one state, whose dimensions are known on paper.

With no reward the residuals are the functions themselves, so the dirac BE dimension is the
distributional eluder dimension of their table.
"""

import itertools
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import arrays, limits
from beopt._exact.numbers import positive, whole
from beopt._exact.table import Table, entries
from beopt._model.classes.continuous import LinearClass
from beopt._model.classes.finite import FiniteClass
from beopt._model.families import PAPER_FAMILIES
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass, Known, Problem

HALF = Fraction(1, 2)


def bandit(rewards: Any) -> MDP:
    return MDP(np.ones((1, len(rewards), 1), dtype=int), [list(rewards)], horizon=1)


def _unrewarded(functions: Any, eps: Fraction, *known: Known) -> Problem:
    if not isinstance(functions, FunctionClass):
        functions = FiniteClass(arrays.raw_array(functions, "rows")[:, None, None])
    return Problem(bandit([0] * functions.shape[2]), functions, eps=eps, known=known)


def table_problem(table: Table) -> Problem:
    """Rows become functions, and columns become actions."""
    rows, columns = table.shape
    moves, rewards = np.ones((1, columns, 1), dtype=int), np.zeros((1, columns), dtype=int)
    mdp = MDP(moves, rewards, horizon=1, action_names=table.column_labels)
    q = entries(table).reshape(rows, 1, 1, columns)
    return Problem(mdp, FiniteClass(q, names=table.row_labels))


def size(value: Any, name: str, most: int = 1_000, least: int = 1) -> int:
    count = whole(value, name, least)
    limits.at_most(count, most, name)
    return count


def separation(m: int = 6) -> Problem:
    """f_i(a_j) = 1 + [i = j]: BE dimension at most 4, eluder dimension m − 1, and rank m."""
    m = size(m, "m")
    reason = "each earlier element adds 1 to the load, which must stay below 2²"
    return _unrewarded(
        1 + np.eye(m, dtype=int),
        HALF,
        *(Known("be", min(m, 4), HALF, family, reason=reason) for family in PAPER_FAMILIES),
        Known("eluder", m - 1, HALF, reason="f_i − f_m is 1 at a_i and 0 at the other a_j, j < m"),
        Known("rank", m, reason="the identity plus the all-ones matrix is invertible"),
    )


def separation_realizable(m: int = 6) -> Problem:
    """The separation halved, with the zero function added so that it is realizable."""
    m, eps = size(m, "m"), HALF / 2
    return _unrewarded(
        np.vstack([1 + np.eye(m, dtype=int), np.zeros(m, dtype=int)]) * HALF,
        eps,
        Known("be", min(m, 4), eps, "dirac", reason="the separation, halved"),
        Known("eluder", max(m - 1, min(m, 4)), eps, reason="differences f_i − f_m, or f_i − 0"),
        Known("realizable", True, reason="Q* is the zero function"),
    )


def singletons(n: int = 5) -> Problem:
    """The indicators of n points, and zero."""
    n = size(n, "n")
    reason = "each point has a difference that vanishes on all the others"
    return _unrewarded(np.eye(n + 1, n, dtype=int), HALF, Known("eluder", n, HALF, reason=reason))


def thresholds(n: int = 5) -> Problem:
    """The n + 1 threshold functions on n points."""
    n = size(n, "n")
    reason = "neighbouring thresholds differ at one point only"
    return _unrewarded(
        np.tri(n + 1, n, -1, dtype=int), HALF, Known("eluder", n, HALF, reason=reason)
    )


def parities(d: int = 3) -> Problem:
    """The parity functions on d bits."""
    d = size(d, "d", most=9)
    bits = np.array(list(itertools.product((0, 1), repeat=d)))
    reason = "independent points are linearly independent over GF(2)"
    return _unrewarded(bits @ bits.T % 2, HALF, Known("eluder", d, HALF, reason=reason))


def moving_base() -> Problem:
    """Five functions whose eluder dimension is 4, although differences from any one give 3."""
    rows = [[int(bit) for bit in word] for word in ("0011", "0100", "1011", "1101", "1110")]
    return _unrewarded(rows, HALF, Known("eluder", 4, HALF, reason="computed"))


def _table(rows: Any, eps: Fraction, value: int, reason: str) -> Problem:
    return _unrewarded(rows, eps, Known("be", value, eps, "dirac", reason=reason))


def raised_scale() -> Problem:
    """A table whose longest sequence needs ε′ above ε."""
    return _table([[1, HALF], [HALF, 1]], HALF / 2, 2, "ε′ = 1/2 admits both; ε′ = ε admits one")


def common_scale() -> Problem:
    """A table on which a separate ε′ for each element would give 3, not 1."""
    reason = "with one common ε′ no row is a witness twice"
    return _table([["1/4", HALF, 1]], HALF / 4, 1, reason)


def float_tie() -> Problem:
    """A table on which floating point gives 3, not 2."""
    rows = [["0.13", 0, "0.13"], [0, "0.13", "0.13"], ["0.05", "0.12", "0.13"]]
    return _table(rows, Fraction(1, 10), 2, "0.05² + 0.12² = 0.13² is a tie, and ties fail")


def linear_basis(d: int = 4, radius: Any = 1) -> Problem:
    """A linear class on the d basis vectors."""
    d, eps = size(d, "d", most=200), positive(radius, "radius")
    reason = "each coordinate can differ by 2·radius while the others agree"
    functions = LinearClass(np.eye(d, dtype=int)[None], radius, horizon=1)
    return _unrewarded(functions, eps, Known("eluder", d, eps, reason=reason))


def linear_halving(n: int = 8, eps: Any = "1/16") -> Problem:
    """One feature on the points 2⁻ᵏ, k < n: the eluder dimension grows as log(1/ε)."""
    points, scale = [HALF**k for k in range(size(n, "n", most=200))], positive(eps, "eps")
    reason = "in increasing order, each point outweighs all before it; it must exceed ε/(2·radius)"
    known = Known("eluder", sum(x > scale / 2 for x in points), scale, reason=reason)
    return _unrewarded(LinearClass([[[x] for x in points]], 1, horizon=1), scale, known)


def linear_axes(d: int = 3, n: int = 8, eps: Any = "1/16") -> Problem:
    """The unit ball on the points 2⁻ᵏ·e_i, k < n: the dimensions grow as d·log(1/ε).

    The eluder dimension is d·#{k : 2⁻ᵏ > ε/2}, and the dirac BE dimension d·#{k : 2⁻ᵏ > ε}. No
    witness passes ε at a smaller point. The others form a valid sequence in increasing order: each
    is witnessed by a multiple of its e_i, since its square outweighs all the smaller ones together.
    """
    d, scale = size(d, "d", most=20), positive(eps, "eps")
    lengths = [HALF**k for k in range(size(n, "n", most=60))]
    features = [length * axis for axis in np.eye(d, dtype=int) for length in lengths]
    reason = "on each axis, every point that a witness can lift above ε, in increasing order"
    return _unrewarded(
        LinearClass([features], 1, horizon=1),
        scale,
        Known("eluder", d * sum(2 * x > scale for x in lengths), scale, reason=reason),
        Known("be", d * sum(x > scale for x in lengths), scale, "dirac", reason=reason),
    )


def generalised_linear(grid: int = 3, actions: int = 6) -> Problem:
    """A bandit with means σ(θ·x), θ on a grid in [−1, 1]², and σ(z) = (1 + z/(1 + |z|))/2."""
    grid, actions = size(grid, "grid", most=30, least=2), size(actions, "actions")
    slopes = [Fraction(2 * a + 1, actions) - 1 for a in range(actions)]
    arms = [
        (2 * (1 - t * t) / (1 + t * t), 4 * t / (1 + t * t)) for t in slopes
    ]  # on a half circle
    ticks = [Fraction(2 * i, grid - 1) - 1 for i in range(grid)]
    scores = np.array(list(itertools.product(ticks, ticks))).dot(np.array(arms).T)
    means = (1 + scores / (1 + np.abs(scores))) / 2
    known = Known("realizable", True, reason="the rewards are those of θ = (1, −1)")
    functions = FiniteClass(means[:, None, None])
    return Problem(bandit(means[-grid]), functions, eps=Fraction(1, 10), known=(known,))
