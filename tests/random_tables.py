"""Seeded tables that are awkward for a search."""

from fractions import Fraction

import numpy as np


def random_table(seed, most=7):
    """Sparse or dense, full of ties, and in half the cases too long for exact floats."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, most + 1, size=2)
    values = rng.choice([[0, 1, 1, 2], [0, 3, 4, 5], [5, 12, 13, 14], [1, 2, 3, 9]])
    table = rng.choice(values, shape) * (rng.random(shape) < rng.choice([0.4, 0.7, 1]))
    table = table.astype(object) * Fraction(1)
    if seed % 2:
        table += rng.integers(-1, 2, shape) * (table != 0) * Fraction(1, 10**25)
    return table.tolist(), Fraction(int(rng.integers(1, 7)), 2)


def lake_like_table(seed, shape):
    """Each row sums a few of some short blocks, as the residuals of a real MDP do."""
    rng, (rows, columns) = np.random.default_rng(seed), shape
    blocks = rng.integers(1, 12, (columns, columns)) * np.tri(columns, k=1, dtype=int)
    blocks = np.triu(blocks, -1)
    return (rng.random((rows, columns)) < 2 / columns) @ blocks
