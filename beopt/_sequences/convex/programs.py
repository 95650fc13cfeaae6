"""Whether a distribution is independent of a set, within one convex piece.

The witness has mean v under the distribution, and its means under the set have 2-norm t. Some
scale in [a, b] separates the two exactly when the margin min(v − a, v − t, b − t) can be positive.
Maximising the margin is always feasible, which asking yes or no is not. Each function here takes
rows that act on (x, 1), and returns a maximiser and an upper bound on the margin.
"""

import math
from fractions import Fraction

import numpy as np

from beopt._exact import linalg
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import sqrt_above
from beopt._runtime.budget import Budget
from beopt._sequences.convex.witnesses import Piece
from beopt._solvers.program import Program, Solution


def margin_by_cvxpy(
    piece: Piece, earlier: Floats, target: Floats, a: float, b: float, budget: Budget
) -> Solution:
    return margin_by_clarabel(piece, earlier, target, a, b, budget, through_cvxpy=True)


def margin_by_clarabel(
    piece: Piece,
    earlier: Floats,
    target: Floats,
    a: float,
    b: float,
    budget: Budget,
    through_cvxpy: bool = False,
) -> Solution:
    """The margin as a cone program in variables of unit size. Its bound is a checked dual."""
    from beopt._solvers import conic

    low, high = piece.box
    size = np.maximum(np.maximum(-low, high), 1e-300)
    count, units = len(size), np.append(size, 1) / a
    earlier, target = earlier * units, target * units
    reach = np.linalg.norm(np.abs(earlier).sum(axis=1)) + np.abs(target).sum() + 1
    rows = np.zeros((3 + len(piece.cone), count + 2))  # x, then t, then the margin
    rows[:2, :count], rows[1:3, -2], rows[:3, -1] = -target[:-1], 1, 1
    if len(piece.cone):
        rows[3:, :count] = -piece.cone * size
    limits = np.zeros(len(rows))
    limits[:3] = target[-1] - 1, target[-1], min(b / a, 2 * reach)
    norm = np.zeros((1 + len(earlier), count + 2))
    norm[0, -2], norm[1:, :count] = 1, earlier[:, :-1]
    cones = [(norm, np.append(0, earlier[:, -1]))] if len(earlier) else []
    for span, (width, _, _, radius) in piece.spans():
        if radius:
            ball = np.zeros((1 + width, count + 2))
            ball[1:, span] = np.eye(width)
            cones.append((ball, np.eye(1 + width)[0]))
    program = Program(
        np.eye(count + 2)[-1],
        np.append(low / size, [0, -2 * reach]),
        np.append(high / size, [reach, reach]),
        rows,
        np.full(len(rows), -np.inf),
        limits,
        cones,
    )
    solution = conic.solve(program, budget, through_cvxpy)
    if solution.x is None:
        return Solution(math.inf)
    return Solution(solution.bound * a, solution.x[:count] * size)


def margin_in_ball(
    piece: Piece, earlier: Floats, target: Floats, a: float, b: float, budget: Budget
) -> Solution:
    """The case of one ball about 0 and a = b, by its one-dimensional dual.

    The greatest θ·x with θᵀΛθ ≤ a² and ‖θ‖ ≤ R is the least √(xᵀ(λΛ/a² + (1−λ)I/R²)⁻¹x).
    The bound that it returns has the sign of the margin, which is all that is used.
    """
    radius = float(piece.box[1][0])
    stretch, axes = np.zeros(len(target) - 1), np.eye(len(target) - 1)
    if len(earlier):
        _, singular, axes = np.linalg.svd(earlier[:, :-1], full_matrices=len(earlier) < len(axes))
        stretch[: len(singular)] = (singular * (radius / a)) ** 2
    along = axes @ target[:-1] * radius
    terms = list(zip((along**2).tolist(), stretch.tolist()))
    low, high = -80.0, 80.0  # the log of λ/(1−λ), since λ may be very near either end
    for _ in range(40):
        middle = (low + high) / 2
        odds = math.exp(middle)
        if sum(z * (s - 1) / (odds * s + 1) ** 2 for z, s in terms) > 0:
            low = middle
        else:
            high = middle
    direction = along / (odds * stretch + 1)
    bound = math.sqrt((1 + odds) * float(direction @ along))
    length = math.sqrt(max(direction @ direction, direction**2 @ stretch)) or 1.0
    value = float(direction @ along) / length
    balance = math.sqrt(a / value) if value > a else 1.0  # leaves room on both sides of a
    return Solution(bound * (1 + 1e-9) - a, direction @ axes * (balance * radius / length))


def clearly_dependent(earlier: Floats, target: Floats, extent: Floats, scale: float) -> bool:
    """A quick refutation: the target is Σ w_j·(earlier row j) with ‖w‖ well below 1.

    `extent` bounds the size of each variable, and so what the fit's error can add.
    """
    if not len(earlier):
        return False
    weights = np.linalg.lstsq(earlier.T, target, rcond=1e-9)[0]
    rounding = 1e-13 * (np.abs(weights) @ np.abs(earlier) + np.abs(target))
    error = (np.abs(weights @ earlier - target) + rounding) @ extent
    return bool(error < (1 - 1e-9 - np.linalg.norm(weights)) * scale)


def exactly_dependent(piece: Piece, earlier: Exact, target: Exact, eps: Fraction) -> bool:
    """Two exact reasons, for the ties that structure causes and floats cannot decide.

    The mean can never exceed ε; or it is Σ w_j·(earlier mean j) with ‖w‖ ≤ 1.
    """
    rows = linalg.product(np.vstack([earlier, target]), piece.expand)
    swing = Fraction(0)
    for span, (_, low, high, radius) in piece.spans():
        rows[:, -1] += rows[:, span].sum(axis=1) * (low + high) / 2
        rows[:, span] *= (high - low) / 2
        own = rows[-1, span]
        swing += sqrt_above(own.dot(own)) if radius else np.abs(own).sum()
    if abs(rows[-1, -1]) + swing <= eps:
        return True
    if not len(earlier):
        return False
    weights = rows[-1].dot(linalg.pseudo_inverse(rows[:-1]))
    return bool(weights.dot(weights) <= 1 and (weights.dot(rows[:-1]) == rows[-1]).all())
