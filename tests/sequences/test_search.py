"""Both methods, through the public interface, against the definition."""

import dataclasses
from fractions import Fraction

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from random_tables import random_table

import beopt
from beopt import testing
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search.small import SmallSearch


def test_the_sweep_over_sets_of_columns_agrees_with_brute_force():
    for seed in range(150):
        table, eps = random_table(seed, most=6)
        ranked = RankedTable(beopt.Table(table), eps)
        sets = SmallSearch(ranked)
        found = [n for n in range(1, 8) if any(sets.slices(n, ranked.first, ranked.last))]
        assert found == list(range(1, reference.dimension(table, eps) + 1)), seed


@pytest.mark.parametrize("method", ["search", "milp"])
@settings(max_examples=120)
@given(testing.tables(), testing.scales())
def test_tables_agree_with_brute_force(method, table, eps):
    result = beopt.de_dimension(table, eps, method)
    assert result.value == reference.dimension(table, eps)
    assert result.proof == ("exact" if method == "search" else "numerical")
    reference.assert_valid(result, table)


def test_the_milp_is_not_fooled_by_near_ties():
    for seed in range(40):
        table, eps = random_table(seed, most=5)
        assert beopt.de_dimension(table, eps, "milp").value == reference.dimension(table, eps), seed


@pytest.mark.parametrize("method", ["search", "milp"])
@pytest.mark.parametrize(("nudge", "value"), [(0, 2), (Fraction(1, 10**30), 3)])
def test_strictness_is_exact(method, nudge, value):
    table = [[0.13, 0, 0.13], [0, 0.13, 0.13], [Fraction(1, 20) - nudge, 0.12, 0.13]]
    assert beopt.de_dimension(table, 0.1, method).value == value


@pytest.mark.parametrize("factor", [Fraction(1, 10**200), Fraction(1, 7), 10**200])
def test_the_answer_does_not_depend_on_units(factor):
    for seed in range(10):
        table, eps = random_table(seed, most=5)
        scaled = beopt.de_dimension(np.array(table) * factor, eps * factor)
        assert scaled.value == reference.dimension(table, eps)


def test_sizes_may_span_many_orders_of_magnitude():
    rng = np.random.default_rng(0)
    for _ in range(20):
        table = (10 ** rng.integers(0, 4, (5, 5)).astype(object)) ** 12
        assert beopt.de_dimension(table, 0.5).value == reference.dimension(table, 0.5)


CLOSED_CASES = [c for c in reference.cases("tables") if c["dimension"]]


@pytest.mark.parametrize("case", CLOSED_CASES, ids=lambda case: case["file"])
def test_published_tables(case):
    table = beopt.load_table(reference.CASES / case["file"])
    result = beopt.de_dimension(table, case["eps"])
    assert (result.value, result.proof) == (case["dimension"], "exact")
    reference.assert_valid(result, table.tolist())


def test_the_milp_closes_a_ten_by_ten_table():
    table = np.random.default_rng(0).integers(-1000, 1000, (10, 10))
    assert beopt.de_dimension(table, 50, "milp").value == beopt.de_dimension(table, 50).value


@pytest.mark.parametrize("method", ["search", "milp"])
@pytest.mark.parametrize("time_limit", [0, 0.3])
def test_a_time_limit_leaves_a_valid_bracket(method, time_limit):
    name = "greedy-100" if method == "search" else "greedy-30"  # a larger MILP is not built
    table = beopt.load_table(reference.CASES / f"tables/{name}.csv")
    result = beopt.de_dimension(
        table, 50, method, time_limit if method == "search" else time_limit / 30
    )
    assert 0 < result.lower < result.upper
    assert result.stop == "time-limit"
    reference.assert_valid(result, table.tolist())
    with pytest.raises(beopt.OpenBracketError, match="time-limit"):
        _ = result.value


def test_an_interrupt_leaves_a_valid_bracket():
    def progress(lower, upper):
        if lower:
            raise KeyboardInterrupt

    table = beopt.load_table(reference.CASES / "tables/dirac-50.csv")
    result = beopt.de_dimension(table, 50, progress=progress)
    assert 0 < result.lower <= 17 < result.upper
    assert result.stop == "interrupted"


def test_a_failing_solver_leaves_the_bracket_open(monkeypatch):
    from beopt._sequences import milp
    from beopt._solvers.highs import MilpAnswer

    monkeypatch.setattr(milp, "solve_milp", lambda *_, **__: MilpAnswer(np.inf, False, False))
    table = np.random.default_rng(0).integers(-1000, 1000, (10, 10))
    result = beopt.de_dimension(table, 50, "milp")
    assert result.lower <= beopt.de_dimension(table, 50).value < result.upper
    assert result.stop == "solver-failure"


def test_results_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        beopt.de_dimension([[1]], 0.5).lower = 2
