"""The baselines against their definitions, and regret against exact policy values."""

import math
from fractions import Fraction

import numpy as np
import pytest

import beopt
from beopt._learners.baselines.experience import Experience
from beopt._learners.baselines.planners import Ucbvi
from beopt._learners.parameters import reward_ranges
from beopt._learners.sampler import Sampler

RIVER = beopt.load("riverswim:states=3,horizon=4").mdp
LEARNERS = {
    "ucbvi": {"bonus": "1/10"},
    "lsvi-ucb": {"features": "one-hot", "bonus": "1/100"},
    "epsilon-greedy": {},
}


def replayed(mdp, run):
    """For each episode, its policy and all the transitions before it."""
    sampler, data = Sampler(mdp, run.seed), []
    for policy in run.policies:
        yield policy, list(data)
        data += sampler.episode(policy.tolist())


def assert_greedy(actions, q):
    assert (q[np.arange(len(q)), actions] >= q.max(axis=1) - 1e-9).all()


def test_ucbvi_is_greedy_for_the_q_of_its_definition():
    (horizon, states, actions), episodes = RIVER.shape, 60
    run = beopt.baseline(RIVER, "ucbvi", episodes, seed=3, bonus="1/5")
    q = np.stack([np.full((states, actions), horizon - h, float) for h in range(horizon)])
    width = 0.2 * math.sqrt(math.log(horizon * states * actions * episodes / 0.01) / 2)
    for policy, data in replayed(RIVER, run):
        values = np.zeros(states)
        for h in reversed(range(horizon)):
            for s, a in np.ndindex(states, actions):
                if seen := [float(x[3]) + values[x[4]] for x in data if x[:3] == (h, s, a)]:
                    bonus = (horizon - h) * width / math.sqrt(len(seen))
                    q[h, s, a] = min(q[h, s, a], np.mean(seen) + bonus)
            assert_greedy(policy[h], q[h])
            values = q[h].max(axis=1)
    assert len(np.unique(run.policies, axis=0)) > 10


def test_ucbvi_stays_optimistic_with_its_own_bonus():
    sampler = Sampler(RIVER, 0)
    planner = Ucbvi(Experience(RIVER.shape, reward_ranges(RIVER)), 500, 0.01, 1.0)
    for _ in range(500):
        planner.experience.add(sampler.episode(planner.policy().tolist()))
    assert (planner.q >= RIVER.optimal_q.astype(float)).all()
    assert planner.q[0, 0].max() < 3  # it started at H = 4


def test_lsvi_ucb_is_greedy_for_the_q_of_its_definition():
    (horizon, states, _), episodes = RIVER.shape, 40
    features = np.random.default_rng(0).integers(-3, 4, (*RIVER.shape, 3))
    run = beopt.baseline(RIVER, "lsvi-ucb", episodes, features=features, bonus="1/50")
    phi = features / np.linalg.norm(features, axis=3).max()
    beta = 3 * horizon * math.sqrt(math.log(2 * 3 * episodes * horizon / 0.01)) / 50
    for policy, data in replayed(RIVER, run):
        values = np.zeros(states)
        for h in reversed(range(horizon)):
            gram, moment = np.eye(3), np.zeros(3)
            for _, s, a, reward, successor in (x for x in data if x[0] == h):
                gram += np.outer(phi[h, s, a], phi[h, s, a])
                moment += phi[h, s, a] * (float(reward) + values[successor])
            inverse = np.linalg.inv(gram)
            bonus = beta * np.sqrt(np.einsum("sai,ij,saj->sa", phi[h], inverse, phi[h]))
            q = np.minimum(phi[h] @ inverse @ moment + bonus, horizon - h)
            assert_greedy(policy[h], q)
            values = q.max(axis=1)
    assert len(np.unique(run.policies, axis=0)) > 3


def test_epsilon_greedy_goes_on_paying_for_its_exploration():
    bandit = beopt.MDP([[[1]] * 4], [[0, 0, 1, 0]], horizon=1)
    run = beopt.baseline(bandit, "epsilon-greedy", 2_000, epsilon="2/5")
    assert run.regret[-1] / 2_000 == pytest.approx(0.4 * 3 / 4, abs=0.03)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_run_is_seeded_scored_exactly_and_free_of_units(learner):
    run = beopt.baseline(RIVER, learner, 60, seed=1, **LEARNERS[learner])
    losses = [RIVER.optimal_value - RIVER.policy_value(policy) for policy in run.policies]
    assert run.exact_regret == sum(losses) == beopt.regret(RIVER, run.policies, exact=True)[-1]
    assert np.array_equal(beopt.regret(RIVER, run.policies), run.regret)
    for unit in (Fraction(1, 10**12), 10**12):
        scaled = beopt.MDP(RIVER.transitions, RIVER.rewards * unit)
        again = beopt.baseline(scaled, learner, 60, seed=1, **LEARNERS[learner])
        assert np.array_equal(again.policies, run.policies)
    other = beopt.baseline(RIVER, learner, 60, seed=2, **LEARNERS[learner])
    assert not np.array_equal(other.policies, run.policies)


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_baseline_learns_a_lock_with_negative_rewards(learner):
    lock = beopt.load("combination-lock:horizon=3").mdp
    mdp = beopt.MDP(lock.transitions, lock.rewards - 1)
    options = (
        {"features": "one-hot", "bonus": "1/20"} if learner == "lsvi-ucb" else LEARNERS[learner]
    )
    run = beopt.baseline(mdp, learner, 400, **options)
    assert run.regret[-1] - run.regret[-101] < 30  # a uniform policy loses 87.5


def test_a_time_limit_keeps_the_episodes_played():
    run = beopt.baseline(RIVER, "ucbvi", 1_000, time_limit=0.01)
    assert (run.stop, 0 < run.episodes < 1_000) == ("time-limit", True)
    assert len(run.regret) == len(run.policies) == run.episodes
    assert "0 episodes" in str(beopt.baseline(RIVER, "ucbvi", 10, time_limit=0))


def test_regret_takes_golf_and_stochastic_policies():
    p = beopt.load("combination-lock")
    run = beopt.golf(p.mdp, p.functions, 20, seed=0)
    assert np.array_equal(beopt.regret(p.mdp, run.policies), run.regret)
    uniform = np.full((2, *p.mdp.shape), 0.5)
    assert beopt.regret(p.mdp, uniform, exact=True).tolist() == [Fraction(15, 16), Fraction(15, 8)]
    assert beopt.regret(p.mdp, []).shape == (0,)


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("ucbv", {}, "did you mean 'ucbvi'"),
        ("lsvi-ucb", {}, "needs features"),
        ("lsvi-ucb", {"features": np.ones((2, 2, 1))}, "features must have shape"),
        ("lsvi-ucb", {"features": np.zeros((3, 2, 1))}, "all 0"),
        ("ucbvi", {"features": "one-hot"}, "features does not apply"),
        ("ucbvi", {"bonus": -1}, "bonus"),
        ("epsilon-greedy", {"epsilon": 2}, "at most 1"),
    ],
)
def test_bad_options_are_named(learner, options, message):
    with pytest.raises(beopt.InputError, match=message):
        beopt.baseline(RIVER, learner, 5, **options)


def test_a_bad_policy_is_named_by_its_episode():
    policies = np.zeros((3, 4, 3), dtype=int)
    policies[2, 1, 0] = 2
    with pytest.raises(beopt.InputError, match=r"policies\[2\]\[1\]\[0\]"):
        beopt.regret(RIVER, policies)
    with pytest.raises(beopt.InputError, match=r"policies\[0\] must have shape"):
        beopt.regret(RIVER, policies[0])
