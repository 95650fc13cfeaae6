import itertools
from fractions import Fraction

import numpy as np
import pytest
import reference
from hypothesis import given, settings

import beopt
from beopt import testing

CONTINUOUS = ("tabular", "linear")


def error_matrices(mdp, functions, kind):
    return [
        np.array(reference.bellman_table(mdp, functions, h, "greedy", kind), dtype=float)
        for h in range(mdp.shape[0])
    ]


@pytest.mark.parametrize("kind", ["q", "v"])
@given(testing.problems(max_horizon=3))
def test_the_rank_of_a_listed_class_follows_the_definition(kind, problem):
    matrices = error_matrices(problem.mdp, problem.functions, kind)
    result = beopt.bellman_rank(problem.mdp, problem.functions, kind)
    assert list(result.steps) == [np.linalg.matrix_rank(m, 1e-9) for m in matrices]
    assert result.zeta >= max(np.abs(m).max() for m in matrices)


@settings(max_examples=30)
@given(testing.problems(CONTINUOUS, max_count=2))
def test_the_rank_of_a_continuous_class_is_that_of_a_large_sample(problem):
    sample = reference.sampled_members(problem.functions, 400, np.random.default_rng(0))
    whole, sampled = (beopt.bellman_rank(problem.mdp, f) for f in (problem.functions, sample))
    assert whole.steps == sampled.steps
    assert whole.zeta >= max(np.abs(problem.mdp.residuals(f)).max() for f in sample.q[:20])


@pytest.mark.parametrize("observations", [2, 8])
def test_a_block_mdp_keeps_its_v_type_rank(observations):
    problem = beopt.catalogue.get("block-mdp", observations=observations)
    ranks = [beopt.bellman_rank(problem.mdp, problem.functions, kind).value for kind in "qv"]
    assert ranks == [2 * observations, 2]


@given(testing.problems())
def test_listed_distances_follow_the_definition(problem):
    mdp, functions = problem.mdp, problem.functions
    members = reference.members(functions)
    backups = [(h, f[h] - reference.residual(mdp, f, h)) for f in members for h in range(len(f))]
    found = beopt.assumptions(mdp, functions)
    for assumption, distance in [
        (found.realizability, min(np.abs(f - mdp.optimal_q).max() for f in members)),
        (found.completeness, max(min(np.abs(f[h] - t).max() for f in members) for h, t in backups)),
    ]:
        assert assumption.lower == distance == assumption.upper
        assert assumption.holds is (distance == 0)


@given(testing.problems(reference.CLASS_KINDS, complete=True))
def test_classes_that_are_complete_by_construction(problem):
    found = beopt.assumptions(problem.mdp, problem.functions)
    assert (found.realizable, found.complete) == (True, True)


@settings(max_examples=30)
@given(testing.problems("linear"))
def test_no_backup_is_further_from_a_linear_class_than_its_bound(problem):
    from beopt._optimism.nearest import distance
    from beopt._runtime.budget import Budget

    mdp, functions = problem.mdp, problem.functions
    found = beopt.assumptions(mdp, functions).completeness
    for f in reference.sampled_members(functions, 8, np.random.default_rng(0)).q:
        for h, backup in enumerate(f - mdp.residuals(f)):
            assert distance(functions, h, backup.ravel(), Budget())[0] <= found.upper


def test_a_failure_comes_with_its_distance_and_witness():
    mdp = beopt.MDP([[[1], [1]]], [[0, 1]], 2, state_names=["here"], action_names=["rest", "go"])
    found = beopt.assumptions(mdp, beopt.TabularClass(mdp.shape, 0, [2, 1.25]))
    assert (found.realizable, found.complete) == (True, False)
    failure = found.completeness
    assert (failure.lower, failure.step, failure.pair) == (Fraction(1, 4), 0, (0, 1))
    assert (failure.function, failure.pair_label) == (Fraction(5, 4), "(here, go)")


def test_a_linear_class_whose_radii_do_not_grow_is_not_complete():
    mdp = beopt.MDP([[[1]]], [[1]], 2)
    found = beopt.assumptions(mdp, beopt.LinearClass([[[1]]], 2, horizon=2))
    assert (found.realizable, found.complete) == (True, False)
    assert float(found.completeness.lower) == pytest.approx(1)


def float_linear_mdp():
    rng = np.random.default_rng(0)
    features, moves = rng.dirichlet(np.ones(2), (4, 2)), rng.dirichlet(np.ones(4), 2)
    mdp = beopt.MDP(features @ moves, features @ rng.random(2), 3)
    return mdp, beopt.LinearClass(features, [3, 2, 1], "inf", 3)


def test_a_linear_mdp_in_floats_passes_within_the_tolerance():
    found = beopt.assumptions(*float_linear_mdp())
    assert (found.realizable, found.complete, found.tolerance_decided) == (True, True, True)
    assert beopt.assumptions(*float_linear_mdp(), tolerance=0).realizable is not True
    rank = beopt.bellman_rank(*float_linear_mdp())
    assert (rank.value, rank.tolerance_decided) == (2, True)
    assert beopt.bellman_rank(*float_linear_mdp(), tolerance=0).value == rank.exact_rank > 2


def test_a_q_star_in_floats_passes_within_the_tolerance():
    mdp = beopt.load("riverswim").mdp
    found = beopt.assumptions(mdp, beopt.FiniteClass([mdp.optimal_q.astype(float) + 1e-12]))
    assert found.realizable and found.realizability.tolerance_decided
    assert "only within the tolerance" in str(found)


def test_a_time_limit_leaves_the_assumptions_undecided():
    found = beopt.assumptions(*float_linear_mdp(), time_limit=0)
    assert (found.realizable, found.realizability.stop) == (None, "time-limit")


def test_a_pattern_with_zero_values_does_not_end_the_span():
    mdp = beopt.MDP([[[1], [1]]], [[0, 0]], horizon=2)
    assert beopt.bellman_rank(mdp, beopt.LinearClass([[[[1], [0]]], [[[0], [1]]]], 1)).value == 2


def test_completeness_does_not_need_the_least_squares_fit_to_be_in_the_class():
    functions = beopt.LinearClass([[["1/4", "3/4"]]], [2, 1], "inf", horizon=2)
    assert beopt.assumptions(beopt.MDP([[[1]]], [[1]], horizon=2), functions).complete is True


@pytest.mark.parametrize("seed", range(12))
def test_the_rank_of_a_box_is_that_of_all_its_policies(seed):
    """A box with room everywhere has every residual, so its rank is that of the laws."""
    rng = np.random.default_rng(seed)
    weights = np.eye(3, dtype=int)[rng.integers(3, size=(2, 3, 2))].sum(axis=0)
    mdp = beopt.MDP(weights / 2, np.zeros((3, 2), dtype=int), 3)
    low = rng.integers(3, size=mdp.shape) * (seed % 2)
    functions = beopt.TabularClass(mdp.shape, low, low + 1)
    layers = [step + np.array(list(np.ndindex((2,) * 6))).reshape(-1, 3, 2) for step in low]
    patterns = [np.unique(step.argmax(axis=2), axis=0) for step in layers]
    laws = np.array([mdp.occupancy(p) for p in itertools.product(*patterns)], dtype=float)
    ranks = tuple(np.linalg.matrix_rank(laws[:, h].reshape(-1, 6)) for h in range(3))
    assert beopt.bellman_rank(mdp, functions).steps == ranks
    assert beopt.bellman_rank(mdp, functions, tolerance=1e-9).steps == ranks


@pytest.mark.parametrize(("name", "rank"), [("FrozenLake8x8-v1", 256), ("CliffWalking-v1", 152)])
def test_the_rank_closes_on_gymnasium_tables(name, rank):
    """Every reachable pair counts: CliffWalking has 38 such states, with the one after the end."""
    problem = beopt.load(name, horizon=100)
    assert beopt.bellman_rank(problem.mdp, problem.functions).value == rank
