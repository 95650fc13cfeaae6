"""Gymnasium's environments, bare tables P, and rlberry's FiniteMDP."""

from fractions import Fraction as F
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

import beopt

pytestmark = pytest.mark.filterwarnings("error::beopt.InputWarning")
read = beopt.MDP.from_gymnasium


def lake(**options):
    return gym.make("FrozenLake-v1", desc=["SFG"], is_slippery=False, **options)


class TimeLimit(wrappers.TimeLimit):
    """A harmless name and base prove nothing."""


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.TransformReward(env, lambda r: 10 * r),
        lambda env: wrappers.StickyAction(env, 0.5),
        lambda env: wrappers.TransformObservation(env, lambda s: 0, None),
        lambda env: TimeLimit(env, 5),
    ],
)
def test_a_wrapper_that_may_change_the_mdp_is_refused_by_name(wrap):
    env = wrap(lake())
    for outer in (env, wrappers.RecordEpisodeStatistics(env)):
        with pytest.raises(beopt.InputError, match=f"wrapper {type(env).__name__} "):
            read(outer, 2)
    assert read(env.unwrapped, 2).optimal_value == 1


def test_harmless_wrappers():
    env = wrappers.FlattenObservation(wrappers.RecordEpisodeStatistics(lake()))
    assert read(env, 2) == read(lake().unwrapped, 2)


def test_a_table_on_a_wrapper():
    env = wrappers.TransformReward(lake(), lambda r: 10 * r)
    env.P = env.unwrapped.P
    with pytest.raises(beopt.InputError, match="wrapper TransformReward"):
        read(env, 2)
    env.P = {
        s: {a: [(p, t, 10 * r, done) for p, t, r, done in row] for a, row in rows.items()}
        for s, rows in env.P.items()
    }
    assert read(wrappers.TimeLimit(env, 5), 2).optimal_value == 10


def test_a_subclass_with_its_own_step():
    class Costly(FrozenLakeEnv):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, reward - 1, *rest

    with pytest.warns(beopt.InputWarning, match="Costly replaces the step"):
        read(Costly(), 2)


def test_the_time_limit():
    read(lake(max_episode_steps=3), 3)
    with pytest.warns(beopt.InputWarning, match="time limit of 3"):
        read(wrappers.TimeLimit(lake(max_episode_steps=3), 9), 4)
    with pytest.warns(beopt.InputWarning, match="time limit of 100"):
        beopt.load("FrozenLake-v1", horizon=101)


def test_parameters_of_an_id_are_typed():
    def lake_with(parameter):
        return beopt.load(f"FrozenLake-v1:{parameter}", horizon=6).mdp

    for word in ("no", "No", "off", "false", "0", "0.0"):
        assert lake_with(f"is_slippery={word}").optimal_value == 1
    assert lake_with("is_slippery=yes") == lake_with("success_rate=1/3") == read("FrozenLake-v1", 6)
    assert lake_with("map_name=8x8,max_episode_steps=6").shape == (6, 64, 4)
    for parameter, cause in [
        ("is_slippery=never", "is_slippery must be true or false"),
        ("is_slippery=0.5", "is_slippery must be true or false"),
        ("success_rate=high", "success_rate"),
        ("success_rate=true", "success_rate must be a number"),
        ("slippery=no", "did you mean 'is_slippery'"),
        ("reward_schedule=1", "cannot be written in an id"),
        ("map_name=5x5", "cannot make"),
    ]:
        with pytest.raises(beopt.InputError, match=cause):
            lake_with(parameter)


ENDS = {0: {0: [(1.0, 1, 1, True)]}, 1: {0: [(1.0, 1, 0, True)]}}


@pytest.mark.parametrize(
    "env",
    [
        ENDS,
        dict(reversed(ENDS.items())),
        [[[(1.0, 1, 1, True)]], [[]]],
        SimpleNamespace(P=ENDS, isd=np.array([1.0, 0.0])),
        {**ENDS, 1: {0: []}},
        {**ENDS, 1: {}},
        {0: ENDS[0]},
        {0: {0: [(0.5, 1, 1), (0.5, np.int64(1), 1)]}, 1: {}},
    ],
)
def test_forms_of_one_table(env):
    assert read(env, 3) == beopt.MDP([[[0, 1]], [[0, 1]]], [[1], [0]], 3)


def test_any_hashable_states_and_actions():
    table = {
        (0, 1): {"stay": [(1, (0, 1), 1, False)], "go": [(1, "far", 0, False)]},
        "far": {"go": [(1, (0, 1), 5, True)], "stay": [(1, "far", 0, False)]},
    }
    mdp = read(table, 3)
    assert (mdp.state_names, mdp.action_names) == (("(0, 1)", "far", "end"), ("stay", "go"))
    assert mdp.optimal_value == 6
    assert read(table, 3, start=(0, 1)) == mdp
    assert read(table, 3, start="far") == read(table, 3, start=[0, 1])
    assert read(table, 3, start={"far": 0.5, (0, 1): 0.5}).optimal_value == F(11, 2)
    with pytest.warns(beopt.InputWarning, match="start in its first state"):
        assert read(SimpleNamespace(P=table), 3) == mdp


@pytest.mark.parametrize("short", [{1: [(1, 1, 2)]}, {0: [], 1: [(1, 1, 2)]}])
def test_states_with_fewer_actions(short):
    table = {0: short, 1: {0: [(1, 1, 0)], 1: [(1, 1, 5)]}}
    with pytest.raises(beopt.InputError, match=r"env.P\[0\]\[0\] is missing.*unavailable"):
        read(table, 2)
    assert read(table, 2, unavailable="copy").optimal_q[0, 0].tolist() == [7, 7]


@pytest.mark.parametrize(
    "row, cause",
    [
        ([(1, 7, 0, False)], "next state 7 is not a key"),
        ([(1, 0, 0, "False")], "done flag"),
        ([(1, 0)], "expected an outcome"),
        ((1, 0, 0, False), "expected an outcome"),
        ([(0.5, 0, 0)], "sum to 0.5"),
    ],
)
def test_bad_outcomes(row, cause):
    with pytest.raises(beopt.InputError, match=rf"env.P\[0\]\['go'\].*{cause}"):
        read({0: {"go": row}}, 1)


@pytest.mark.parametrize("prize, states", [(5, 4), (0, 3)])
def test_a_terminal_state_of_rlberry_pays_once(prize, states):
    env = SimpleNamespace(
        P=np.eye(3)[[1, 2, 2]][:, None],
        R=np.array([[-1], [-1], [prize]]),
        initial_state_distribution=1,
        is_terminal=lambda state: state == 2,
    )
    mdp = beopt.MDP.from_rlberry(env, 6)
    assert (mdp.shape[1], mdp.optimal_value) == (states, prize - 1)
