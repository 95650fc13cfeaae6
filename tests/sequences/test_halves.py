"""The bound from halves of the columns, against the definition and against the plain search."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import reference
from random_tables import lake_like_table, random_table
from scipy.cluster.hierarchy import linkage, to_tree

import beopt
from beopt._runtime.budget import Budget
from beopt._sequences import halves, table_search
from beopt._sequences.beam import Beam
from beopt._sequences.outcome import Refuted
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search import driver
from beopt._sequences.search.crews import BackwardCrew, ForwardCrew
from beopt._sequences.search.rules import ALL_RULES, Rule
from beopt._sequences.sequence import Convention
from beopt._sequences.table_search import TableSearch


@pytest.fixture
def cuts_only(monkeypatch):
    """No search of the uncut table and no beam, either of which could hide a false bound."""
    divisions = halves._divisions
    monkeypatch.setattr(halves, "_divisions", lambda *a: [*divisions(*a)][1:] or divisions(*a))
    monkeypatch.setattr(Beam, "length_at", lambda *_: 0)


def bound_from_halves(table, eps):
    ranked = RankedTable(beopt.Table(table), Fraction(eps))
    bound, length = halves.Halves(ranked, ranked.last, 1, ALL_RULES), None
    while bound.upper not in (0, length):
        length = bound.upper
        list(bound.slices(length, Budget()))
    return bound.upper


@pytest.mark.parametrize("kind", [BackwardCrew, ForwardCrew])
def test_the_bound_is_never_below_brute_force(kind, cuts_only, monkeypatch):
    monkeypatch.setattr(driver, "shares_of_time", lambda band, length: {kind: 1})
    gaps = []
    for seed in range(100):
        table, eps = random_table(seed, 6) if seed % 3 else (lake_like_table(seed, (7, 6)), 1)
        dimension = reference.dimension(np.array(table, object).tolist(), eps)
        gaps.append(bound_from_halves(table, eps) - dimension)
    assert min(gaps) == 0 < max(gaps)


def test_a_half_counts_sequences_whose_witnesses_are_all_above_the_scale(cuts_only):
    assert bound_from_halves(np.diag([2, 2, 50, 50]), 1) == 4


def differences(seed):
    """Functions on three states, each with five actions of like values."""
    rng = np.random.default_rng(seed)
    values = np.repeat(rng.integers(40, size=(6, 3)), 5, axis=1) + rng.integers(9, size=(6, 15))
    return [f - g for f, g in itertools.combinations(values, 2)]


@pytest.mark.parametrize("convention", [{}, {"norm": 1}, {"scale": "fixed"}], ids=str)
def test_the_rule_on_and_off_gives_one_dimension(convention, monkeypatch):
    monkeypatch.setattr(table_search, "_HALVES_DELAY", 0)
    monkeypatch.setattr(table_search, "_HALVES_RATE", 1e9)
    monkeypatch.setattr(table_search, "_BEAM_SHARE", 0)
    used = 0
    for seed in range(5):
        table = beopt.Table(differences(seed))
        ranked = RankedTable(table, Fraction(15), convention=Convention(**convention))
        refuted = []
        for rules in (ALL_RULES, ALL_RULES & ~Rule.HALVES):
            search = TableSearch(ranked, lambda chain: None, rules=rules)
            refuted.append([search.find(n, 0, Budget()) == Refuted() for n in range(14, 0, -1)])
            used += search._halves_refuted
        assert refuted[0] == refuted[1], seed
    assert used


def test_the_clusters_are_those_of_wards_method():
    points = np.random.default_rng(0).random((20, 4))
    expected = {frozenset(node.pre_order()) for node in to_tree(linkage(points, "ward"), True)[1]}
    assert set(map(frozenset, halves._clusters(points))) == expected


def test_halves_narrow_the_eluder_dimension_of_frozen_lake():
    """The plain search needs over ten times this limit for the same bound."""
    first_step = np.array(list(beopt.load("frozen-lake").functions))[:, 0].reshape(16, -1)
    table = [f - g for f, g in itertools.combinations(first_step, 2)]
    result = beopt.de_dimension(table, 0.01, time_limit=4, threads=1)
    assert 20 <= result.lower < result.upper <= 29


def test_the_halves_take_one_course_whenever_the_kernel_is_loaded(monkeypatch):
    def course():
        search = TableSearch(RankedTable(beopt.Table(differences(0)), Fraction(15)), lambda _: None)
        outcomes = [search.find(n, 0, Budget()) for n in range(11, 7, -1)]
        assert search._halves_refuted
        return outcomes, search.effort, search._halves.effort

    monkeypatch.setattr(table_search, "_HALVES_DELAY", 0)
    monkeypatch.setattr(driver, "is_small", lambda table: False)
    monkeypatch.setattr(driver, "shares_of_time", lambda band, length: {BackwardCrew: 1})
    monkeypatch.setattr(table_search, "_HALVES_RATE", 1e3)
    monkeypatch.setattr(driver, "_INTERPRETED_SECONDS", 0)
    monkeypatch.setattr(driver, "_LONGEST_SLICE", 2e-5)
    loaded, kernel, waits = course(), BackwardCrew.kernel, itertools.count()
    code, run_slice = kernel._compiled, driver.Searcher._run_slice

    def slice_after_a_wait(*arguments):
        kernel._compiled = None
        return run_slice(*arguments)

    def ready_at_times(example, small):
        kernel._compiled = code if next(waits) % 2 else None

    monkeypatch.setattr(kernel, "_compiled", code)
    monkeypatch.setattr(kernel, "ready", ready_at_times)
    monkeypatch.setattr(driver.Searcher, "_run_slice", slice_after_a_wait)
    assert course() == loaded
    assert next(waits) > 10
