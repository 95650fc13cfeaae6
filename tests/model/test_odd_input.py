"""Whatever a constructor is given, it succeeds or raises an InputError."""

import contextlib
import copy
import random
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import sparse

import beopt


class Unreadable:
    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("on another device")


ODD = [
    *(None, True, -1, 0, 2, 10**400, 10**5000, 0.5, 1e308, np.nan, np.inf, -np.inf, 1j),
    *("", "a", "1/0", "-inf", b"1", Decimal("sNaN"), Fraction(1, 3), object(), int, len, ...),
    *([], [[]], [None], [[1], 1], [1, [1]], (0, 0), {}, {0: 1}, {"a": {}}, {1}, range(2)),
    *(np.array(1), np.array(None), np.zeros(0), np.zeros((2, 0)), np.eye(2), np.ones((1,) * 9)),
    *(np.array(["a"]), np.array([b"a"]), np.zeros(2, "i,i"), np.zeros(2, "M8[s]"), np.eye(2) * 1j),
    *(np.datetime64(1, "s"), np.timedelta64(1, "s"), np.complex64(1), np.float16(1), np.uint8(1)),
    *(np.ma.masked, np.ma.masked_equal([0, 1], 0), np.eye(2).view(np.matrix), Unreadable()),
    *(pd.NA, pd.NaT, pd.DataFrame(), pd.Series([1, None], ["a", "a"], "Int64")),
    *(
        pd.DataFrame({"a": [1, 0], "b": ["x", 1]}),
        pd.DataFrame(np.eye(2), [1, 0]),
        pd.Index([0, 1]),
    ),
    *(
        sparse.eye_array(2),
        sparse.csr_array((0, 0)),
        sparse.eye_array(2) * 1j,
        sparse.dok_array((2, 2)),
    ),
    *(sympy.Symbol("x"), sympy.I, sympy.oo, sympy.nan, sympy.zoo, sympy.pi, sympy.eye(2)),
    *(beopt.Table([[1]]), SimpleNamespace(P=1, Q=1, R=1), SimpleNamespace(unwrapped=None)),
]

P, R, Q = [[[1, 0], [0, 1]], [[0.5, 0.5], [0, 1]]], [[0, 1], [2, 3]], [[[[0, 1], [2, 3]]]]
NAMES = {"state_names": ["a", "b"], "action_names": ["x", "y"]}
GAPS = {"horizon": 2, "start": [1, 0], "terminal": [1], "unavailable": "copy"}
TABLE = {0: {0: [[1, 1, 0, False]], 1: [[1, 0, 1, True]]}, 1: {0: [[1, 1, 0]]}}
PAIRS = {"Q": [[1, 0], [0, 1]], "R": [0, 1], "s_indices": [0, 1], "a_indices": [0, 1]}
MATRICES = [sparse.eye_array(2), pd.DataFrame(np.eye(2), ["a", "b"], ["a", "b"])]
MDP = beopt.MDP(P, R, 1)


def with_object(build):
    return lambda source, **rest: build(
        SimpleNamespace(**source) if isinstance(source, dict) and 0 not in source else source,
        **rest,
    )


CALLS = {
    "MDP": (beopt.MDP, {"transitions": P, "rewards": R, "layout": "SAS", **GAPS, **NAMES}),
    "SSA": (beopt.MDP, {"transitions": MATRICES, "rewards": [R, R], "layout": "SSA", **GAPS}),
    "frames": (
        beopt.MDP,
        {"transitions": MATRICES[1:], "rewards": [0, 1], "layout": "ASS", **GAPS},
    ),
    "P": (
        beopt.MDP.from_gymnasium,
        {"env": TABLE, "horizon": 2, "start": {0: 1}, "unavailable": "copy", **NAMES},
    ),
    "gymnasium": (
        with_object(beopt.MDP.from_gymnasium),
        {"source": {"P": TABLE, "isd": [1, 0]}, "horizon": 2, "unavailable": "copy"},
    ),
    "rlberry": (
        with_object(beopt.MDP.from_rlberry),
        {
            "source": {
                "P": P,
                "R": R,
                "initial_state_distribution": 0,
                "is_terminal": lambda s: s == 1,
            },
            "horizon": 2,
        },
    ),
    "quantecon": (with_object(beopt.MDP.from_quantecon), {"source": PAIRS, **GAPS}),
    "FiniteClass": (beopt.FiniteClass, {"q": Q, "names": ["f"]}),
    "from_mdps": (beopt.FiniteClass.from_mdps, {"mdps": [MDP], "names": ["f"]}),
    "ProductClass": (beopt.ProductClass, {"layers": Q}),
    "TabularClass": (beopt.TabularClass, {"shape": [2, 1, 1], "low": [0, 0], "high": 1}),
    "for_mdp": (beopt.TabularClass.for_mdp, {"mdp": MDP}),
    "LinearClass": (beopt.LinearClass, {"features": Q, "radius": [1], "norm": 2, "horizon": 1}),
    "Table": (beopt.Table, {"values": R, "row_labels": ["a", "b"], "column_labels": ["x", "y"]}),
    "Problem": (
        beopt.Problem,
        {"mdp": MDP, "functions": beopt.FiniteClass(Q), "eps": 1, "known": []},
    ),
}


def spoilt(value, rng, depth=0):
    """`value` with one part, at any depth, replaced by something odd."""
    if not isinstance(value, list | dict) or not value or (depth and rng.random() < 0.35):
        odd = rng.choice(ODD)
        return rng.choice([odd, odd, odd, [odd], iter([odd, odd])])
    changed = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed[key] = spoilt(value[key], rng, depth + 1)
    return changed


@pytest.mark.filterwarnings("ignore::beopt.InputWarning")
@pytest.mark.parametrize("name", CALLS)
def test_odd_input_raises_only_input_errors(name):
    build, arguments = CALLS[name]
    build(**arguments)
    rng = random.Random(0)
    for _ in range(500):
        with contextlib.suppress(beopt.InputError):
            build(**spoilt(arguments, rng))
