"""Whether a distribution is independent of a set, within one convex piece.

The witness has mean v under the distribution, and its means under the set have 2-norm t. Some
scale in [a, b] separates the two exactly when the margin min(v − a, v − t, b − t) can be positive.
Maximising the margin is always feasible, which asking yes or no is not. Each function here takes
rows that act on (x, 1), and returns a maximiser and an upper bound on the margin.
"""

import math

import numpy as np

from beopt._exact.arrays import Floats
from beopt._runtime.budget import Budget
from beopt._sequences.convex.pieces import Piece
from beopt._solvers.program import Program, Solution


def margin_by_cvxpy(
    piece: Piece, earlier: Floats, target: Floats, a: float, b: float, budget: Budget
) -> Solution:
    """`margin_by_clarabel`, with the program handed to cvxpy."""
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
    """The margin as a cone program in (x, t, margin). Its bound is a checked dual."""
    from beopt._solvers import conic

    body, earlier, target = piece.body, earlier / a, target / a
    count = len(body.low)
    reach = np.linalg.norm(np.abs(earlier).sum(axis=1)) + np.abs(target).sum() + 1
    margins = np.zeros((3, count + 2))  # margin ≤ v − a, margin ≤ v − t and margin ≤ b − t
    margins[:2, :count], margins[1:, -2], margins[:, -1] = -target[:-1], 1, 1
    rows = np.vstack([margins, np.pad(body.rows[:, :-1], ((0, 0), (0, 2)))])
    limits = np.append([target[-1] - 1, target[-1], min(b / a, 2 * reach)], -body.rows[:, -1])
    cones = [_cone(ball, 0, 1) for ball in body.balls]
    if len(earlier):
        cones.append(_cone(earlier, 1, 0))
    program = Program(
        np.eye(count + 2)[-1],
        np.append(body.low, [0, -2 * reach]),
        np.append(body.high, [reach, reach]),
        rows,
        np.full(len(rows), -np.inf),
        limits,
        cones,
    )
    solution = conic.solve(program, budget, through_cvxpy)
    if solution.x is None:
        return Solution(math.inf)
    return Solution(solution.bound * a, solution.x[:count])


def _cone(rows: Floats, slope: float, constant: float) -> tuple[Floats, Floats]:
    """‖rows·(x, 1)‖ ≤ slope·t + constant."""
    matrix = np.pad(rows[:, :-1], ((1, 0), (0, 2)))
    matrix[0, -2] = slope
    return matrix, np.append(constant, rows[:, -1])


def margin_in_ball(
    piece: Piece, earlier: Floats, target: Floats, a: float, b: float, budget: Budget
) -> Solution:
    """The case of the unit ball, a = b and no offsets, by its one-dimensional dual.

    The greatest θ·x with θᵀΛθ ≤ a² and ‖θ‖ ≤ 1 is the least √(xᵀ(λΛ/a² + (1−λ)I)⁻¹x).
    The bound that it returns has the sign of the margin, which is all that is used.
    """
    stretch, axes = np.zeros(len(target) - 1), np.eye(len(target) - 1)
    if len(earlier):
        _, singular, axes = np.linalg.svd(earlier[:, :-1], full_matrices=len(earlier) < len(axes))
        stretch[: len(singular)] = (singular / a) ** 2
    along = axes @ target[:-1]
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
    return Solution(bound * (1 + 1e-9) - a, direction @ axes * (balance / length))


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
