"""The conventions written straight from their definitions, and small tables to try them on."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

CONVENTIONS = [
    {"norm": norm, "scale": scale} for norm in (1, 2) for scale in ("common", "fixed", "each")
]
every_convention = pytest.mark.parametrize("options", CONVENTIONS, ids=str)


def valid(values, eps, norm, scale):
    loads = [sum(abs(x) ** norm for x in row[:i]) for i, row in enumerate(values)]
    own = [abs(row[i]) ** norm for i, row in enumerate(values)]
    if scale == "fixed":
        return all(load <= eps**norm < x for load, x in zip(loads, own))
    if scale == "each":
        return all(max(load, eps**norm) < x for load, x in zip(loads, own))
    return not own or max(eps**norm, *loads) < min(own)


def brute_force(table, eps, norm=2, scale="common"):
    """Try every ε′ just below an entry, and at each extend every set of columns in every way."""
    costs = [[abs(Fraction(x)) ** norm for x in row] for row in table]
    small = Fraction(eps) ** norm
    rules = [lambda load, own: load <= small < own]
    if scale == "each":
        rules = [lambda load, own: max(load, small) < own]
    elif scale == "common":
        tops = {x for row in costs for x in row if x > small}
        rules += [lambda load, own, top=top: load < top <= own for top in tops]
    longest = 0
    for fits in rules:
        sets = {frozenset()}
        while sets := {
            used | {j}
            for used, row in itertools.product(sets, costs)
            for load in [sum(row[i] for i in used)]
            for j, own in enumerate(row)
            if fits(load, own)
        }:
            longest = max(longest, len(next(iter(sets))))
    return longest


def drawn(seed, most=5):
    """Full of ties. A third have near-ties that no float can see."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, most + 1, size=2)
    values = rng.choice([[0, 1, -1, 2], [0, 3, 4, -5], [1, 5, 12, 13], [1, -2, 3, 9]])
    table = rng.choice(values, shape).astype(object) * Fraction(1, 3)
    if seed % 3 == 0:
        table += rng.integers(-1, 2, shape) * Fraction(1, 10**25)
    return table.tolist(), Fraction(int(rng.choice([1, 2, 4, 6, 10])), 6)
