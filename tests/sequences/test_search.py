"""Both methods, and every pruning rule, against the definition."""

import dataclasses
import itertools
from fractions import Fraction

import numpy as np
import pytest
import reference
from hypothesis import given, settings

import beopt
from beopt import testing
from beopt._sequences.outcome import Found
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search import driver, kernel
from beopt._sequences.search.small import SmallSearch
from beopt._sequences.search.state import ALL_RULES, Rule

RULE_SETS = {"all": ALL_RULES, "none": Rule(0)}
RULE_SETS |= {f"only {rule.name}": rule for rule in Rule}
RULE_SETS |= {f"no {rule.name}": ALL_RULES & ~rule for rule in Rule}


@pytest.fixture(scope="module")
def compiled():
    beopt.de_dimension(np.random.default_rng(0).integers(100, size=(25, 18)), 1)
    assert kernel.search.compiled


@pytest.fixture
def kernel_only(compiled, monkeypatch):
    monkeypatch.setattr(driver, "is_small", lambda table: False)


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


def longest_by_search(table, eps, rules, threads=1):
    """Without the beam, which would hide a sequence that the search wrongly prunes."""
    ranked = RankedTable(beopt.Table(table), eps, merge=Rule.DUPLICATES in rules)
    most = ranked.deadline_bound() if Rule.DEADLINES in rules else min(ranked.ranks.shape)
    searcher = driver.Searcher(ranked, threads, rules)
    outcomes = ((n, searcher.find(n, lambda: False)) for n in range(most, 0, -1))
    return next((n for n, outcome in outcomes if isinstance(outcome, Found)), 0)


@pytest.mark.parametrize("rules", RULE_SETS.values(), ids=RULE_SETS)
def test_each_rule_on_and_off_agrees_with_brute_force(rules, kernel_only):
    for seed in range(120):
        table, eps = random_table(seed, most=6)
        assert longest_by_search(table, eps, rules) == reference.dimension(table, eps), seed


def test_the_rules_change_nothing_on_larger_tables(kernel_only):
    for seed in range(60):
        table, eps = random_table(seed, most=9)
        plain = longest_by_search(table, eps, Rule.DUPLICATES | Rule.DEADLINES)
        assert longest_by_search(table, eps, ALL_RULES) == plain, seed


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_split_searches_agree_with_brute_force(threads, kernel_only, monkeypatch):
    monkeypatch.setattr(driver, "_BRIEF_NODES", 0)
    for seed in range(60):
        table, eps = random_table(seed, most=6)
        assert longest_by_search(table, eps, ALL_RULES, threads) == reference.dimension(table, eps)


def test_the_interpreted_kernel_agrees_with_brute_force(kernel_only, monkeypatch):
    monkeypatch.setattr(kernel.search, "_compiled", kernel._search)
    for seed in range(60):
        table, eps = random_table(seed, most=6)
        assert longest_by_search(table, eps, ALL_RULES) == reference.dimension(table, eps), seed


@pytest.mark.parametrize("shape", [(5, 70), (70, 5), (3, 150)], ids=str)
@pytest.mark.parametrize("nudge", [0, Fraction(1, 10**25)], ids=["whole", "nudged"])
def test_the_kernel_past_one_vector_and_one_memory_word(shape, nudge, kernel_only):
    """The long side is mostly filler, and the entries that decide are scattered along it."""
    rules = ALL_RULES & ~Rule.DUPLICATES
    for seed in range(12):
        rng = np.random.default_rng(seed)
        short, long = sorted(shape)
        wide = np.outer(rng.choice([3, 4, 5], short), rng.choice([1, 1, 2], long))
        places = [*rng.choice(long, 3), 31, 32, 61, 62, long - 1]
        wide[:, places] = rng.choice([0, 0, 0, 3, 4, 5, 6], (short, len(places)))
        nudges = np.zeros_like(wide)
        nudges[:, places] = rng.integers(-1, 2, (short, len(places))) * (wide[:, places] != 0)
        wide = wide.astype(object) + nudges.astype(object) * nudge
        # The brute force needs each column once: a repeated one is its own load.
        table, distinct = wide, np.array(list(dict.fromkeys(map(tuple, wide.T)))).T
        if shape[0] > shape[1]:
            table, distinct = table.T, distinct.T
        expected = reference.dimension(distinct.tolist(), 1)
        assert longest_by_search(table, Fraction(1), rules) == expected, seed


def tied_table(seed, shape, odd):
    rng = np.random.default_rng(seed)
    table = rng.choice(4, shape, p=[0.25, 0.55, 0.14, 0.06]).astype(object)
    for value in odd:
        table[tuple(rng.integers(shape))] = Fraction(value)
    return table


ODD_ENTRIES = [["1e-9"], ["1e-200", "0.73908513321"], ["1.41421356237", "1.99999999999"]]


@pytest.mark.parametrize("odd", ODD_ENTRIES, ids=str)
def test_ties_beside_odd_entries_agree_with_brute_force(odd, kernel_only):
    for seed in range(40):
        table, eps = tied_table(seed, (6, 6), odd * 2), Fraction(1, 2)
        assert longest_by_search(table, eps, ALL_RULES) == reference.dimension(table, eps), seed


@pytest.mark.parametrize("odd", ODD_ENTRIES, ids=str)
def test_ties_beside_odd_entries_are_pruned_and_not_rechecked(odd, compiled, monkeypatch):
    rechecks, recheck = itertools.count(), RankedTable.chain

    def counted(*arguments):
        assert next(rechecks) < 20
        return recheck(*arguments)

    monkeypatch.setattr(RankedTable, "chain", counted)
    for seed in range(3):
        assert longest_by_search(tied_table(seed, (30, 13), odd), Fraction(1, 2), ALL_RULES) > 4


def test_the_sequence_does_not_depend_on_whether_the_kernel_is_loaded(compiled, monkeypatch):
    def sequences():
        tables = (np.random.default_rng(s).integers(-99, 99, (9 + s, 9 + s)) for s in range(7))
        results = (beopt.de_dimension(table, 5, threads=1) for table in tables)
        return [(result.sequence, result.witnesses) for result in results]

    loaded, code, polls = sequences(), kernel.search._compiled, itertools.count()

    def ready_at_times(example, small):
        kernel.search._compiled = code
        return next(polls) % 3 == 2

    monkeypatch.setattr(kernel.search, "_compiled", None)
    monkeypatch.setattr(kernel.search, "ready", ready_at_times)
    assert sequences() == loaded
    assert next(polls) > 3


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
