"""Bounds say why they hold, and what is known at one ε helps at the others."""

from fractions import Fraction

import numpy as np
import pytest
import reference

import beopt
from beopt._measures.dimension.api import table_question
from beopt._measures.dimension.profile import profile
from beopt._measures.dimension.solving import solve, tightened
from beopt._runtime.budget import Budget
from beopt._sequences import table_stage
from beopt._sequences.knowledge import Knowledge
from beopt._sequences.outcome import Found, Refuted, Unknown, bound
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search.driver import Searcher
from beopt._sequences.sequence import checked_chain


def test_frozen_lake_is_explained_by_its_maps():
    lake = beopt.load("frozen-lake")
    result = beopt.be_dimension(lake.mdp, lake.functions, lake.eps, "dirac")
    for words in ("16 functions", "one (map0) has no residual", "two (map2, map3) have identical"):
        assert words in result.reason
    assert "leaves 14, and no witness can occur twice" in result.reason
    assert result.to_dict()["reason"] == result.reason
    assert result.reason in str(result)


@pytest.mark.parametrize("tiny", [True, False])
@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ([[0, "1/2"]], {}, "The rows have no entry above ε"),
        ([[1, 0, 0], [-1, 0, 0], [0, 0, 0], [0, 1, 1]], {}, "two (row 0, row 1) are identical"),
        ([[1, 0, 1], [0, 0, 2], [2, 0, 0], [1, 0, 3]], {}, "one (column 1) has no entry"),
        ([[1, 2, 4]], {"scale": "each"}, "No element can occur twice"),
        (1 + np.eye(6, dtype=int), {}, "length 5"),
    ],
)
def test_a_reason_names_its_argument(table, options, words, tiny, monkeypatch):
    if not tiny:
        monkeypatch.setattr(table_stage, "solve_tiny", lambda *arguments: None)
    assert words in beopt.de_dimension(table, "1/2", **options).reason


def test_a_search_tells_a_pause_from_a_refutation():
    from beopt._sequences.milp import MilpSearcher

    table = RankedTable(beopt.Table([[2, 1, 0], [0, 2, 2], [2, 2, 2]]), Fraction(1, 2))
    for search in (Searcher(table, 1), MilpSearcher(table, Budget())):
        assert search.find(3, lambda: True) == Unknown()
        assert isinstance(search.find(3, lambda: False), Refuted)
        assert isinstance(search.find(2, lambda: False), Found)


def test_a_profile_closes_a_question_that_ran_out_of_time():
    table = beopt.load_table(reference.CASES / "tables/dirac-20.csv")
    question, known = table_question(table), Knowledge()
    hurried = solve(question, 50, "auto", Budget(0), known=known)
    assert not hurried.closed
    profile(question, None, None, Budget(), 1, known)
    result = tightened(question, hurried, known)
    assert (result.value, result.stop, result.proof) == (10, None, "exact")
    reference.assert_valid(result, table.tolist())


def test_a_sequence_outranks_a_numerical_bound_at_a_smaller_scale():
    known, one = Knowledge(), Fraction(1)
    known.learn_bound(one, bound(5, "counting"))
    known.learn_bound(one, bound(1, "search", exact=False))
    assert (known.bound(2 * one).value, known.bound(one / 2)) == (1, None)
    known.learn(0, checked_chain([0, 1], [0, 1], [[9 * one, 0], [0, 3 * one]], 2 * one))
    assert known.bound(4 * one).value == 5
    assert known.sequence(4 * one).chain.witnesses == (0,)
