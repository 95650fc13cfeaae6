"""Rational proofs for continuous classes, against sequences that are known to exist."""

from fractions import Fraction

import certifying
import kinds
import numpy as np
import pytest
import reference
from certifying import for_problem, proven

import beopt
from beopt._checker import checker
from beopt._proofs.determinant import determinant_proof
from beopt._runtime.budget import Budget


def bound(document, aim=0):
    verdict = checker.check(proven(document, aim))
    assert verdict.upper is not None, verdict.message
    return verdict.upper


def bandit(functions):
    _, states, actions = functions.shape
    mdp = beopt.MDP(np.ones((1, states, actions, 1)), np.zeros((1, states, actions)))
    return beopt.Problem(mdp, functions)


def points(count, d, seed):
    return np.random.default_rng(seed).integers(-9, 10, (1, count, d)) * Fraction(1, 10)


@pytest.mark.parametrize("case", reference.cases("continuous"))
def test_the_published_cases_whose_scale_must_rise(case):
    problem = beopt.Problem(
        beopt.MDP(case["transitions"], case["rewards"]), reference.case_class(case)
    )
    document = for_problem(problem, Fraction(str(case["eps"])), case["family"])
    assert bound(document, case["dimension"]) == case["dimension"]


@pytest.mark.parametrize("norm", [1, 2, "inf"])
def test_a_ball_of_each_norm(norm):
    functions = beopt.LinearClass(points(8, 2, 1), 1, norm, horizon=1)
    truth = beopt.eluder_dimension(functions, "2/5").value
    assert bound(for_problem(bandit(functions), "2/5")) == truth < 8


def test_a_cube_written_as_a_polytope_has_the_bound_of_the_cube():
    features, sides = points(7, 2, 2), [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1]]
    cube = beopt.LinearClass(features, 1, "inf", horizon=1)
    polytope = beopt.PolytopeClass(features, sides, [1, 1, 1, 1, 2], horizon=1)
    for family in (None, "dirac", "greedy"):
        found = [bound(for_problem(bandit(f), "2/5", family)) for f in (cube, polytope)]
        assert found[0] == found[1] < 7


@pytest.mark.parametrize("family", ["greedy", "dirac", "reachable", "policies"])
@pytest.mark.parametrize("kind", ["tabular", "linear"])
def test_no_bound_is_below_that_of_a_finite_part_of_the_class(kind, family):
    problem = reference.random_problem(kind, 2, realizable=False)
    part = reference.sampled_members(problem.functions, 12, np.random.default_rng(0))
    least = certifying.bellman_dimension(beopt.Problem(problem.mdp, part), "1/2", family, "q")
    assert 0 < least <= bound(for_problem(problem, "1/2", family))


@pytest.mark.parametrize("unit", [Fraction(1, 10**12), 10**12])
def test_a_proof_does_not_depend_on_the_units(unit):
    def proven_in(unit):
        functions = beopt.LinearClass(points(8, 2, 1), unit, horizon=1)
        return bound(for_problem(bandit(functions), Fraction(2, 5) * unit))

    assert proven_in(unit) == proven_in(1) < 8


def test_scales_are_cut_into_bands_where_one_band_is_too_coarse():
    mdp, functions, _ = kinds.case("cube", 101)
    document = proven(for_problem(beopt.Problem(mdp, functions), "1/4", "policies"), aim=12)
    assert checker.check(document).upper == 12
    assert any(case.get("cuts") for case in document["upper_proof"]["cases"])


def test_an_exact_tie_is_decided():
    """On a line, 5 is dependent on 3 and 4 with nothing to spare."""
    for last, truth in [(5, 2), ("5.000001", 3)]:
        functions = beopt.LinearClass([[[3], [4], [last]]], 9, horizon=1)
        assert bound(for_problem(bandit(functions), 1)) == truth


@pytest.mark.parametrize("norm", [1, 2, "inf"])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_determinant_bound_is_above_a_long_sequence_and_cannot_be_pushed_below(d, norm):
    """Along each axis, points that grow by a factor 3/2 can follow one another."""
    axes = [np.eye(d, dtype=int) * Fraction(2, 3) ** k for k in range(12)]
    short = points(150, d, 0)[0] / d
    functions = beopt.LinearClass(np.vstack([*axes, short])[None], 1, norm, horizon=1)
    least = d * sum(2 * Fraction(2, 3) ** k > Fraction(1, 20) for k in range(12))
    claim = checker.Claim(for_problem(bandit(functions), "1/20"))
    space = checker.Space(claim, 0, claim.laws(0))
    proof = determinant_proof(space, False, Budget())
    assert least <= proof["bound"] <= 2.5 * least
    rng = np.random.default_rng(0)
    for _ in range(5):
        factor = Fraction(2) ** int(rng.integers(-6, 7))
        forged = proof | {"weights": [str(Fraction(w) * factor) for w in proof["weights"]]}
        with pytest.raises(checker.Invalid):
            checker.check_determinant(space, forged | {"bound": least - 1})


def test_a_family_too_large_to_list_is_bounded_through_its_points():
    problem = beopt.catalogue.get("riverswim")
    document = proven(for_problem(problem, "1/10", "greedy"), aim=200)
    cases = document["upper_proof"]["cases"][2:]  # the first steps have few laws
    assert all(case["rule"] == "determinant" and case["by_points"] for case in cases)
    assert 66 <= checker.check(document).upper <= 200  # a sequence of 66 is known


def test_the_linear_mdp_with_its_greedy_patterns():
    problem = beopt.load(reference.ROOT / "models" / "linear-mdp.toml")
    assert bound(for_problem(problem, "1/10", "dirac")) == 6
    assert bound(for_problem(problem, "1/10", "greedy"), aim=7) == 7
