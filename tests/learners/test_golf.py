import math

import enumeration
import numpy as np
import pytest
import reference

import beopt
from beopt._learners.sampler import Sampler
from beopt._optimism.golf import confidence_set
from beopt._optimism.monotone import driver
from beopt._runtime.budget import Budget


def lock(kind):
    if kind != "linear":
        problem = beopt.catalogue.get("combination-lock", horizon=3, functions=kind)
        return problem.mdp, problem.functions
    # One feature for each action in the open state. The locked state is worth 0.
    return lock("tabular")[0], beopt.LinearClass([np.eye(2), np.zeros((2, 2))], 1, "inf", 3)


def with_a_pessimist(functions):
    """The zero function fits the data of a policy that never opens the lock."""
    if functions.kind == "finite":
        return beopt.FiniteClass(np.concatenate([0 * functions.q[:1], functions.q]))
    if functions.kind == "product":
        return beopt.ProductClass([np.concatenate([0 * x[:1], x]) for x in functions.layers])
    return functions


def least_squares_policy(functions, data):
    horizon, states, actions = functions.shape
    if functions.kind in ("finite", "product"):

        def loss(f):
            return sum(
                reference.loss(data, h, *pair) for h, pair in enumerate(zip(f, [*f[1:], None]))
            )

        return min(reference.members(functions), key=loss).argmax(axis=2)
    q = np.zeros((horizon + 1, states, actions))
    for h in reversed(range(horizon if data else 0)):
        design = np.eye(states * actions).reshape(states, actions, -1)
        design = functions.features[h].astype(float) if functions.kind == "linear" else design
        _, s, a, r, t = map(np.array, zip(*(row for row in data if row[0] == h)))
        q[h] = design @ np.linalg.lstsq(design[s, a], r.astype(float) + q[h + 1, t].max(axis=1))[0]
    return q[:-1].argmax(axis=2)


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_average_regret_falls_where_greedy_fitting_stays_stuck(kind):
    mdp, functions = lock(kind)
    functions, sampler, data = with_a_pessimist(functions), Sampler(mdp, 0), []
    for _ in range(30):
        policy = least_squares_policy(functions, data)
        assert mdp.policy_value(policy) == 0
        data += sampler.episode(policy.tolist())
    run = beopt.golf(mdp, functions, 300, beta=0.05, seed=0)
    average = run.regret / np.arange(1, 301)
    assert average[0] == 1 > average[29] > 3 * average[299]
    assert run.exact


def test_frozen_lake_is_learnt_in_twenty_thousand_episodes():
    problem = beopt.load("frozen-lake")
    run = beopt.golf(problem.mdp, problem.functions, 20_000, seed=0)
    assert run.regret[1_999] > 10 * (run.regret[-1] - run.regret[-2_000])
    assert run.optimal_in_set.all()


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_each_episode_is_the_cold_step_on_the_data_before_it(kind):
    problem = reference.random_problem(kind, 4, horizon=3, count=3, complete=True)
    mdp, functions = problem.mdp, problem.functions
    run = beopt.golf(mdp, functions, 25, beta=0.25, seed=1)
    assert run.policies.shape == (25, 3, 2)
    losses = [mdp.optimal_value - mdp.policy_value(policy) for policy in run.policies]
    assert run.exact_regret == sum(losses)
    assert run.regret == pytest.approx(np.cumsum(losses).astype(float))
    assert any((run.policy == policy).all() for policy in run.policies)
    for k in range(25):
        before, own = run.data[: 3 * k], run.data[3 * k : 3 * k + 3]
        cold = beopt.golf_step(functions, before, 0.25)
        assert run.optimism[k] == pytest.approx(cold.value, abs=1e-6)
        inside = beopt.golf_membership(functions, before, 0.25, mdp.optimal_q).inside
        assert run.optimal_in_set[k] == inside
        assert all(run.policies[k, h, s] == a for h, s, a, _, _ in own)


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_a_seed_repeats_a_run(kind):
    problem = reference.random_problem(kind, 2, states=3)
    first = beopt.golf(problem.mdp, problem.functions, 40)
    again, other = (
        beopt.golf(problem.mdp, problem.functions, 40, seed=first.seed + i) for i in (0, 1)
    )
    assert first.data == again.data != other.data


def test_the_v_type_probes_with_uniform_actions():
    mdp, functions = lock("product")
    run = beopt.golf(mdp, functions, 400, beta=0.5, seed=0, kind="v")
    assert [row[0] for row in run.data] == [0, 1, 2] * 400
    assert np.mean([row[2] for row in run.data]) == pytest.approx(0.5, abs=0.05)
    assert run.regret[-1] == run.regret[100] > 0


def test_an_empty_set_ends_the_run_and_keeps_its_history():
    mdp = beopt.MDP([[[1]]], [[1]], 1)
    run = beopt.golf(mdp, beopt.TabularClass(mdp.shape, 0, 0.5), 50, beta=1.1, seed=0)
    assert (run.stop, run.episodes, len(run.data)) == ("empty-set", 5, 5)
    assert "too small, or the class is misspecified" in run.message


def test_steps_cut_short_are_not_called_exact():
    problem = beopt.catalogue.get("linear-mdp", states=6, actions=3, d=3)
    run = beopt.golf(problem.mdp, problem.functions, 10, beta=0.01, seed=0, step_time_limit=0)
    assert not run.exact
    assert run.worst_gap == run.gaps.max() > 1e-6


def test_without_completeness_an_auxiliary_class_rescues_golf():
    problem = beopt.load("incomplete")
    mdp, functions = problem.mdp, problem.functions
    assert beopt.golf(mdp, functions, 500, seed=0).exact_regret == 500
    backups = beopt.FiniteClass([*functions.q, [[[0, 0]], [[0, 1]]]])
    assert beopt.golf(mdp, functions, 500, seed=0, auxiliary=backups).exact_regret < 10


def test_the_widths_follow_their_formulas():
    mdp, listed = lock("product")
    assert beopt.default_beta(mdp, listed, 10, 0.1) == pytest.approx(math.log(6 / 0.1) / 2)
    box = beopt.TabularClass.for_mdp(mdp)
    assert beopt.default_beta(mdp, box, 10, 0.1) == pytest.approx(2 * math.log(2 * 4 * 30 / 0.1))
    paper = beopt.golf(mdp, box, 10, "paper", delta=0.1, c=2).beta
    assert paper == pytest.approx(2 * math.log(5**12 * 30 / 0.1))


def test_episodes_and_counts_follow_the_occupancy():
    mdp = beopt.load("riverswim").mdp
    policy, sampler = np.ones(mdp.shape[:2], dtype=int), Sampler(mdp, 0)
    expected = mdp.occupancy(policy)[-1].astype(float).ravel()
    last = [sampler.episode(policy.tolist())[-1] for _ in range(20_000)]
    seen = np.bincount([2 * s + a for _, s, a, _, _ in last]) / 20_000
    assert seen == pytest.approx(expected, abs=0.015)
    batch = sampler.batches(policy, 10**19)[-1]
    assert batch.masses.sum() == 10**19
    assert np.bincount(batch.pairs, batch.shares) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("leaf_bytes", [0, 400, 2**22], ids=["off", "overflowing", "on"])
@pytest.mark.parametrize("seed", range(3))
def test_leaves_kept_between_episodes_lose_no_optimum(seed, leaf_bytes, monkeypatch):
    monkeypatch.setattr(driver, "_LEAF_BYTES", leaf_bytes)
    rng = np.random.default_rng(seed)
    moves = rng.integers(1, 4, (3, 3, 2, 3))
    mdp = beopt.MDP(moves / moves.sum(axis=3)[..., None], rng.integers(5, size=moves.shape) / 4)
    functions, beta = beopt.TabularClass.for_mdp(mdp), [0.1, 1, 5][seed % 3]
    run = beopt.golf(mdp, functions, 150, beta, seed=seed)
    cold = [beopt.golf_step(functions, run.data[: 3 * k], beta).value for k in range(150)]
    assert run.exact and run.optimism == pytest.approx(cold, abs=1e-6)
    if (seed, leaf_bytes) == (0, 400):
        expected = enumeration.golf_value(functions, run.data[:-3], beta, [1, 0, 0])
        assert cold[-1] == pytest.approx(expected, abs=1e-5)


def test_an_interrupt_never_reuses_the_last_episodes_bound(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    confidence = confidence_set(beopt.TabularClass((1, 1, 1), 0, 1), [(0, 0, 0, 0, 0)], 0.01)
    assert confidence.optimum(Budget()).upper == pytest.approx(0.1)
    confidence.add(0, 0, 1, 0)
    monkeypatch.setattr(driver.MonotoneSearch, "run", interrupted)
    step = confidence.optimum(Budget())
    assert step.stop == "interrupted" and step.upper >= 0.5 + 0.005**0.5
