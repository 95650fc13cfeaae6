from fractions import Fraction

import pytest
import reference
from hypothesis import given, settings

import beopt
from beopt import testing

TINY = Fraction(1, 10**12)


def around(profile):
    return [TINY, *(point + shift for point in profile.breakpoints for shift in (-TINY, 0, TINY))]


@given(testing.tables())
def test_a_table_profile_equals_brute_force_at_every_breakpoint(table):
    profile = beopt.de_profile(table)
    assert profile.exact
    for eps in around(profile):
        assert profile.at(eps).value == reference.dimension(table, eps)


@settings(max_examples=30)
@given(testing.problems(max_horizon=3))
def test_class_profiles_equal_separate_solves(problem):
    mdp, functions = problem.mdp, problem.functions
    for family in ("greedy", "dirac"):
        profile = beopt.be_profile(mdp, functions, family)
        for eps in around(profile):
            assert profile.at(eps).value == beopt.be_dimension(mdp, functions, eps, family).value
    profile = beopt.eluder_profile(functions)
    for eps in around(profile):
        assert profile.at(eps).value == beopt.eluder_dimension(functions, eps).value


def test_a_published_table_has_the_profile_of_separate_solves():
    table = beopt.load_table(reference.CASES / "tables/dirac-20.csv")
    profile = beopt.de_profile(table)
    assert profile.at(50).value == 10
    for eps in around(profile):
        assert profile.at(eps).value == beopt.de_dimension(table, eps).value


def test_a_continuous_class_gets_brackets_on_a_grid():
    functions = beopt.catalogue.get("linear-halving").functions
    profile = beopt.eluder_profile(functions, grid=[1.5, 0.1, 0.3])
    assert not profile.exact
    assert [point.value for point in profile.points] == [5, 3, 1]
    between = profile.at(0.7)
    assert between.lower <= 2 <= between.upper
    with pytest.raises(beopt.InputError, match="where the profile starts"):
        profile.at(0.01)


def test_the_default_grid_reaches_dimension_zero():
    problem = reference.random_problem("linear", 0)
    profile = beopt.be_profile(problem.mdp, problem.functions, "dirac")
    assert profile.points[0].lower > 0 == profile.points[-1].upper


def test_a_profile_cut_short_still_brackets():
    table = beopt.load_table(reference.CASES / "tables/greedy-50.csv")
    profile = beopt.de_profile(table, time_limit=0.5)
    assert (profile.exact, profile.stop) == (False, "time-limit")
    assert profile.at(50).lower <= 18 <= profile.at(50).upper
