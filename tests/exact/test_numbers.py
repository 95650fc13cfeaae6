from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import beopt
from beopt._exact.arrays import nearest_floats
from beopt._exact.numbers import rational


@pytest.mark.parametrize(
    ("given_as", "meant"),
    [
        (0.1 + 0.2, "3/10"),
        (1 / 3, "1/3"),
        (-2 / 7, "-2/7"),
        (np.float32(1 / 3), "1/3"),
        (np.float32(0.123456), "0.123456"),
        (0.123456789, "0.123456789"),
        (1e-20, "1e-20"),
        ("0.3333333333333333", "0.3333333333333333"),
        (" −1 / 3 ", "-1/3"),
        (Decimal("0.1"), "1/10"),
        (np.int8(-7), "-7"),
    ],
)
def test_numbers_are_the_rationals_that_they_stand_for(given_as, meant):
    assert beopt.Table([[given_as]])[0, 0] == Fraction(meant)


@pytest.mark.parametrize("value", [np.nan, np.inf, "nan", "1/0", "one", None, 1j, "1e999999999"])
def test_other_values_are_refused_by_place(value):
    with pytest.raises(beopt.InputError, match=r"table\[1\]\[0\]"):
        beopt.Table([[1], [value]])


@given(st.integers(1, 99_999), st.integers(1, 99_999))
def test_a_float_of_a_simple_fraction_is_that_fraction(p, q):
    assert rational(p / q) == Fraction(p, q)


@given(st.lists(st.floats(0, 1e6) | st.fractions(0, 50, max_denominator=900).map(float)))
def test_arrays_snap_as_single_numbers_do(values):
    assert nearest_floats(np.array(values)).tolist() == [float(rational(x)) for x in values]


def test_a_fraction_of_numpy_integers_cannot_overflow():
    assert rational(Fraction(np.int64(2**62), np.int64(3))) * 4 == Fraction(2**64, 3)
