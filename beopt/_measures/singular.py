"""How many singular values of a rational matrix are above a threshold."""

import itertools
from fractions import Fraction

import flint
import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact

_MOST_EXACT = 64  # the shorter side of a matrix whose characteristic polynomial is quick to find
_GRID = 2**80  # entries are rounded to this fraction of the threshold


def count_above(matrix: Exact, rank: int, threshold: Fraction) -> tuple[int, int]:
    """Bounds on the count, given the exact `rank`. They meet unless the matrix is large."""
    if not threshold or not rank:
        return rank, rank
    singular = np.linalg.svd(arrays.floats(matrix), compute_uv=False)[:rank]
    error = 1e-15 * max(matrix.shape) ** 0.5 * singular[0] + 1e-300
    least, most = (int((singular + shift > float(threshold)).sum()) for shift in (-error, error))
    if least == most or min(matrix.shape) > _MOST_EXACT:
        return least, most
    count = min(rank, _count_in_integers(matrix, threshold))
    return count, count


def _count_in_integers(matrix: Exact, threshold: Fraction) -> int:
    """The positive eigenvalues of AAᵀ − threshold²·I.

    Its characteristic polynomial has only real roots, so Descartes' rule of signs counts them.
    """
    wide = matrix if len(matrix) <= matrix.shape[1] else matrix.T
    cells = flint.fmpz_mat([[round(x * _GRID / threshold) for x in row] for row in wide])
    gram = cells * cells.transpose()
    for i in range(len(wide)):
        gram[i, i] -= _GRID**2
    signs = [coefficient > 0 for coefficient in gram.charpoly().coeffs() if coefficient]
    return sum(a != b for a, b in itertools.pairwise(signs))
