"""Small dense linear algebra, on the leading `size` rows and columns of the arrays."""

import math
from typing import Any

from beopt._solvers.compiler import inlined


@inlined
def dot(left: Any, right: Any, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += left[i] * right[i]
    return total


@inlined
def weighted(weights: Any, matrix: Any, column: int, size: int) -> float:
    """One entry of weights·matrix."""
    total = 0.0
    for i in range(size):
        total += weights[i] * matrix[i, column]
    return total


@inlined
def quadratic(matrix: Any, vector: Any, size: int) -> float:
    """vectorᵀ·matrix·vector, from the lower triangle."""
    total = 0.0
    for i in range(size):
        total += vector[i] * (2 * dot(matrix[i], vector, i) + matrix[i, i] * vector[i])
    return total


@inlined
def add_outer(result: Any, matrix: Any, vector: Any, weight: float) -> None:
    """result = matrix + weight·vector·vectorᵀ."""
    for i in range(len(vector)):
        for j in range(len(vector)):
            result[i, j] = matrix[i, j] + weight * vector[i] * vector[j]


@inlined
def cholesky(factor: Any, matrix: Any, ridge: float, size: int) -> bool:
    """L with LLᵀ = matrix + ridge·I, if that is positive definite. Its diagonal is inverted."""
    for i in range(size):
        for j in range(i):
            factor[i, j] = (matrix[i, j] - dot(factor[i], factor[j], j)) * factor[j, j]
        pivot = matrix[i, i] + ridge - dot(factor[i], factor[i], i)
        if not pivot > 0:
            return False
        factor[i, i] = 1 / math.sqrt(pivot)
    return True


@inlined
def solve_lower(factor: Any, given: Any, result: Any, size: int) -> None:
    """result = L⁻¹·given."""
    for i in range(size):
        result[i] = (given[i] - dot(factor[i], result, i)) * factor[i, i]


@inlined
def solve_upper(factor: Any, given: Any, result: Any, size: int) -> None:
    """result = L⁻ᵀ·given."""
    for i in range(size - 1, -1, -1):
        rest = given[i]
        for j in range(i + 1, size):
            rest -= factor[j, i] * result[j]
        result[i] = rest * factor[i, i]
