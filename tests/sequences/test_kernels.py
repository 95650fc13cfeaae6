"""The two compiled searches, and each of their rules, against the definition."""

import functools
import itertools
from fractions import Fraction

import numpy as np
import pytest
import reference
from random_tables import lake_like_table, random_table

import beopt
from beopt._sequences.outcome import Found
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search import crews, driver
from beopt._sequences.search.backward import state as backward_state
from beopt._sequences.search.crews import BackwardCrew, ForwardCrew
from beopt._sequences.search.rules import ALL_RULES, Rule

RULE_SETS = {"all": ALL_RULES, "none": Rule(0)}
RULE_SETS |= {f"only {rule.name}": rule for rule in ~Rule.HALVES}  # see test_halves.py for that
RULE_SETS |= {f"no {rule.name}": ALL_RULES & ~rule for rule in ~Rule.HALVES}
SHARED_RULES = Rule.DOMINANCE | Rule.FREE_MOVE | Rule.MEMORY
RULE_SETS |= {f"OUTLINE and {rule.name}": Rule.OUTLINE | rule for rule in SHARED_RULES}


def use_only(kind, patch):
    patch.setattr(driver, "is_small", lambda table: False)
    patch.setattr(driver, "shares_of_time", lambda band, length: {kind: 1})


@pytest.fixture(params=[BackwardCrew, ForwardCrew], ids=["backward", "forward"])
def engine(request, monkeypatch):
    use_only(request.param, monkeypatch)
    return request.param


@pytest.fixture
def short_slices(monkeypatch):
    """No brief try, and threads that meet after every few steps."""
    monkeypatch.setattr(driver, "_BRIEF_EFFORT", 0)
    monkeypatch.setattr(driver, "_LONGEST_SLICE", 4e-6)
    monkeypatch.setattr(crews, "_FULL_MEMORY", 2**10)


def longest_by_search(table, eps, rules=ALL_RULES, threads=1):
    """Without the beam, which would hide a sequence that the search wrongly prunes."""
    ranked = RankedTable(beopt.Table(table), Fraction(eps), merge=Rule.DUPLICATES in rules)
    most = ranked.deadline_bound() if Rule.DEADLINES in rules else min(ranked.ranks.shape)
    searcher = driver.Searcher(ranked, threads, rules)
    outcomes = ((n, searcher.find(n, lambda: False)) for n in range(most, 0, -1))
    return next((n for n, outcome in outcomes if isinstance(outcome, Found)), 0)


@functools.cache
def solved(seed):
    table, eps = (lake_like_table(seed, (7, 6)), 1) if seed % 3 == 0 else random_table(seed, most=6)
    return table, eps, reference.dimension(np.array(table, object).tolist(), eps)


@pytest.mark.parametrize("rules", RULE_SETS.values(), ids=RULE_SETS)
def test_each_rule_on_and_off_agrees_with_brute_force(rules, engine):
    for seed in range(90):
        table, eps, dimension = solved(seed)
        assert longest_by_search(table, eps, rules) == dimension, seed


def larger_table(seed):
    rng = np.random.default_rng(seed)
    dense = np.rint(100 * rng.normal(size=(13, 13))).astype(int)
    return [random_table(seed, 12), (lake_like_table(seed, (16, 14)), 1), (dense, 10)][seed % 3]


def test_the_two_searches_agree_on_larger_tables(monkeypatch):
    """They share no code but the band, and here the groups and the memories are in real use."""
    for seed in range(90):
        answers = set()
        for kind in (BackwardCrew, ForwardCrew):
            use_only(kind, monkeypatch)
            answers.add(longest_by_search(*larger_table(seed)))
        assert len(answers) == 1, seed


@pytest.mark.parametrize("threads", [2, 5])
def test_split_searches_agree_with_brute_force(threads, engine, short_slices):
    for seed in range(40):
        table, eps, dimension = solved(seed)
        assert longest_by_search(table, eps, threads=threads) == dimension, seed


@pytest.mark.parametrize("room", [1, 7, 100])
def test_no_sequence_is_lost_when_work_is_handed_over(room, short_slices, monkeypatch):
    """With no rule that keeps just one of several, every valid sequence is offered once."""
    use_only(BackwardCrew, monkeypatch)
    monkeypatch.setattr(crews, "_FULL_ROOM", room)
    monkeypatch.setattr(backward_state, "_ROOT_RATIO", 1e9)
    monkeypatch.setattr(crews.Task, "_replace", lambda task, **_: offered.clear() or task_of(task))
    table, offered = np.random.default_rng(1).integers(1, 30, (5, 6)), []

    def task_of(task):
        return crews.Task(task.length, task.rules, False)

    ranked = RankedTable(beopt.Table(table), Fraction(1, 2))
    monkeypatch.setattr(ranked, "chain", lambda *pair: offered.append(tuple(map(tuple, pair))))
    driver.Searcher(ranked, 3, Rule.PRICES | Rule.DEADLINES).find(4, lambda: False)
    valid = [
        (rows, columns)
        for rows in itertools.permutations(range(5), 4)
        for columns in itertools.permutations(range(6), 4)
        for costs in [table[np.ix_(rows, columns)] ** 2]
        if np.tril(costs, -1).sum(axis=1).max() < costs.diagonal().min()
    ]
    assert len(valid) > 20
    assert sorted(offered) == valid


def course_of_a_search(table, eps, threads):
    """What was found, and after how many slices, which are a few steps each."""
    ranked = RankedTable(beopt.Table(table), Fraction(eps))
    searcher, course = driver.Searcher(ranked, threads), []
    for length in range(ranked.deadline_bound(), 0, -1):
        course.append((searcher.find(length, lambda: False), searcher.effort))
        if isinstance(course[-1][0], Found):
            break
    return course


def test_the_interpreter_takes_the_same_course_as_compiled_code(engine, short_slices, monkeypatch):
    dense = np.random.default_rng(0).integers(-99, 99, (11, 11))
    tables = [(dense[:8, :8] if engine is ForwardCrew else dense, 5), *map(random_table, range(8))]
    tables.append((lake_like_table(0, (9, 9)), 1))
    compiled = [course_of_a_search(*case, threads=2) for case in tables]
    monkeypatch.setattr(engine.kernel, "_compiled", None)
    monkeypatch.setattr(engine.kernel, "ready", lambda example, small: False)
    assert [course_of_a_search(*case, threads=2) for case in tables] == compiled


def test_the_sequence_does_not_depend_on_when_the_kernel_is_loaded(monkeypatch):
    def sequences():
        tables = (np.random.default_rng(s).integers(-99, 99, (13 + s, 13 + s)) for s in range(4))
        for table in tables:
            yield (result := beopt.de_dimension(table, 5)).sequence, result.witnesses

    kernel, polls = BackwardCrew.kernel, itertools.count()
    loaded, code = list(sequences()), kernel._compiled

    def ready_at_times(example, small):
        kernel._compiled = code if next(polls) % 3 == 2 else None

    monkeypatch.setattr(kernel, "_compiled", None)
    monkeypatch.setattr(kernel, "ready", ready_at_times)
    for sequence, expected in zip(sequences(), loaded):
        assert sequence == expected
        kernel._compiled = None
    assert next(polls) > 6


@pytest.mark.parametrize("shape", [(5, 70), (70, 5), (3, 150)], ids=str)
@pytest.mark.parametrize("nudge", [0, Fraction(1, 10**25)], ids=["whole", "nudged"])
def test_the_kernel_past_one_vector_and_one_memory_word(shape, nudge, engine):
    """The long side is mostly filler, and the entries that decide are scattered along it."""
    rules = ALL_RULES & ~Rule.DUPLICATES
    for seed in range(12):
        rng = np.random.default_rng(seed)
        short, long = sorted(shape)
        wide = np.outer(rng.choice([3, 4, 5], short), rng.choice([1, 1, 2], long))
        places = [*rng.choice(long, 3), 31, 32, 62, 63, 64, long - 1]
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
def test_ties_beside_odd_entries_agree_with_brute_force(odd, engine):
    for seed in range(40):
        table, eps = tied_table(seed, (6, 6), odd * 2), Fraction(1, 2)
        assert longest_by_search(table, eps, ALL_RULES) == reference.dimension(table, eps), seed


@pytest.mark.parametrize("odd", ODD_ENTRIES, ids=str)
def test_ties_beside_odd_entries_are_pruned_and_not_rechecked(odd, engine, monkeypatch):
    rechecks, recheck = itertools.count(), RankedTable.chain

    def counted(*arguments):
        assert next(rechecks) < 20
        return recheck(*arguments)

    monkeypatch.setattr(RankedTable, "chain", counted)
    for seed in range(3):
        assert longest_by_search(tied_table(seed, (30, 13), odd), Fraction(1, 2), ALL_RULES) > 4


@pytest.mark.parametrize(("maps", "dimension"), [(32, 26), (36, 28), (40, 28)])
def test_frozen_lake_closes_within_a_budget_of_work(maps, dimension):
    lake = beopt.load(f"frozen-lake:maps={maps}")
    result = beopt.be_dimension(lake.mdp, lake.functions, lake.eps, "dirac", time_limit=10)
    assert result.value == dimension
