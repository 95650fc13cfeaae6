import itertools
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
import reference
from hypothesis import given

import beopt
from beopt import testing
from beopt._model.mdp import dynamics_of

STAY = [[[1, 0]], [[0, 1]]]
NOTHING = [[0], [0]]


@given(testing.problems())
def test_the_optimal_value_is_that_of_the_best_policy(problem):
    mdp = problem.mdp
    horizon, states, actions = mdp.shape
    policies = itertools.product(range(actions), repeat=horizon * states)
    values = [mdp.policy_value(np.reshape(p, (horizon, states))) for p in policies]
    assert max(values) == mdp.optimal_value == mdp.policy_value(mdp.optimal_policy)
    assert not mdp.residuals(mdp.optimal_q).any()


@given(testing.problems(max_horizon=3))
def test_residuals_and_occupancies_follow_the_definitions(problem):
    mdp = problem.mdp
    for f in reference.members(problem.functions):
        policy = beopt.greedy_policy(f)
        occupancy = mdp.occupancy(policy)
        assert (occupancy * mdp.rewards).sum() == mdp.policy_value(policy)
        for h in range(mdp.shape[0]):
            assert (mdp.residuals(f)[h] == reference.residual(mdp, f, h)).all()
            assert (occupancy[h].sum(axis=1) == reference.state_law(mdp, f, h)).all()


def test_greedy_ties_are_exact_and_go_to_the_lowest_action():
    assert beopt.greedy_policy([[[0.3, 0.1 + 0.2, 0.2]]]).tolist() == [[0]]


def test_a_row_near_one_is_normalised():
    mdp = beopt.MDP([[["0.5000001", "0.5000001"]], [[0, 1]]], NOTHING, 1)
    assert mdp.transitions[0, 0, 0].tolist() == [Fraction(1, 2)] * 2


def test_the_default_box_uses_realised_rewards_not_means():
    mdp = beopt.MDP([[[0.5, 0.5]], [[0, 1]]], [[[-1, 3]], [[9, 0]]], 2)
    box = beopt.TabularClass.for_mdp(mdp)
    assert (box.low, box.high) == ((-2, -1), (6, 3))


@pytest.mark.parametrize(
    ("name", "horizon", "states", "value"),
    [
        ("FrozenLake-v1", 12, 16, Fraction(12133, 177147)),
        ("CliffWalking-v1", 15, 49, -13),
    ],
)
def test_gymnasium_gets_a_sink_only_when_it_needs_one(name, horizon, states, value):
    mdp = beopt.MDP.from_gymnasium(gymnasium.make(name), horizon)
    assert (mdp.shape[1], mdp.optimal_value) == (states, value)


def test_taxi_is_stored_once_and_starts_from_its_distribution():
    name = next(key for key in gymnasium.registry if key.startswith("Taxi"))
    mdp = beopt.load(name, horizon=20).mdp
    assert len(set(dynamics_of(mdp))) == 1
    assert np.count_nonzero(mdp.start) == 300
    assert mdp.optimal_value == Fraction(793, 100)


def test_a_product_class_is_never_expanded():
    problem = beopt.catalogue.get("combination-lock", horizon=20, actions=10, functions="product")
    assert problem.functions.size == 10**20
    assert beopt.golf_step(problem.functions, [], 1).member == (0,) * 20


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: beopt.MDP(STAY, [0, 0, 0], 1), r"rewards must have shape \(2, 1\)"),
        (lambda: beopt.MDP(STAY, NOTHING), "horizon is needed"),
        (lambda: beopt.MDP(np.ones((2, 3, 3)) / 3, np.ones((3, 2)), 1), "layout="),
        (lambda: beopt.MDP([[[1, 0]], [[1]]], NOTHING, 1), r"transitions\[1\]\[0\] has 1"),
        (lambda: beopt.MDP(STAY, [[0], [np.nan]], 1), r"rewards\[1\]\[0\]: NaN"),
        (lambda: beopt.MDP([[[1, 0]], [[np.nan, 1]]], NOTHING, 1), r"\[1\]\[0\]\[0\]: NaN"),
        (lambda: beopt.MDP([[[1, 0]], [[-1, 2]]], NOTHING, 1), r"\[1\]\[0\].*negative"),
        (lambda: beopt.MDP([[[1, 0]], [[0.5, 0.4]]], NOTHING, 1), r"\[1\]\[0\].*sum to 0.9"),
        (lambda: beopt.MDP(STAY, NOTHING, 0), "horizon must be at least 1"),
        (lambda: beopt.MDP(STAY, NOTHING, 1, start=2), "start is 2, out of range"),
        (lambda: beopt.MDP(STAY, NOTHING, 1, state_names=["a", "a"]), "'a' occurs twice"),
        (lambda: beopt.MDP(STAY, NOTHING, 1).policy_value([[0, 1]]), r"policy\[0\]\[1\]"),
        (lambda: beopt.MDP.from_gymnasium("CartPole-v1", 3), "no transition table"),
        (lambda: beopt.FiniteClass([]), "the class is empty"),
        (lambda: beopt.FiniteClass([[1]]), r"\(n, H, S, A\)"),
        (lambda: beopt.ProductClass([[[[1]]], []]), r"layers\[1\] has no layer"),
        (lambda: beopt.TabularClass((2, 1, 1), [0, 2], 1), "low is above high at step 1"),
        (lambda: beopt.LinearClass([[1, 2]], 1), r"features must have shape"),
        (lambda: beopt.LinearClass([[[1]]], 0, horizon=1), "radius at step 0 must be positive"),
        (lambda: beopt.LinearClass([[[1]]], 1, 3, horizon=1), "norm must be"),
        (lambda: beopt.de_dimension([[1]], 0), "eps must be positive"),
        (lambda: beopt.de_dimension([[1]], 1, "serch"), "did you mean 'search'"),
        (
            lambda: beopt.be_dimension(
                beopt.MDP(STAY, NOTHING, 1), beopt.FiniteClass([[[[1]]]]), 1
            ),
            r"functions has shape .* \(1, 1, 1\), but the MDP has \(1, 2, 1\)",
        ),
    ],
)
def test_bad_input_names_the_place_and_the_cause(build, message):
    with pytest.raises(beopt.InputError, match=message):
        build()
