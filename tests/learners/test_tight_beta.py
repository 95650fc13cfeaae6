import math
from fractions import Fraction

import numpy as np
import pytest
import reference

import beopt


def coins(actions, size=1):
    """One step, and each action pays 0 or `size` with equal chances: the noisiest case."""
    return beopt.MDP([[[0.5, 0.5]] * actions] * 2, [[[0, size]] * actions] * 2, 1)


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_it_is_never_above_the_default(kind):
    for seed in range(5):
        problem = reference.random_problem(kind, seed)
        for episodes in (1, 1_000):
            question = problem.mdp, problem.functions, episodes
            assert 0 <= beopt.tight_beta(*question) <= beopt.default_beta(*question)


def test_a_listed_class_pays_for_its_rivals_only():
    functions = beopt.FiniteClass(np.arange(4).reshape(4, 1, 1, 1).repeat(2, axis=2) / 2)
    assert beopt.tight_beta(coins(1), functions, 10, 0.1) == pytest.approx(math.log(3 / 0.1) / 2)


@pytest.mark.parametrize("d", [None, 1, 2])
def test_the_excess_of_the_truth_stays_below_it(d):
    """Each round samples the action that makes the excess most likely to grow."""
    actions, episodes, delta, runs = 6, 60, 0.2, 200
    rng = np.random.default_rng(0)
    features = np.eye(actions) if d is None else 4.0 ** -rng.integers(4, size=(actions, d))
    functions = beopt.LinearClass([features] * 2, 1, horizon=1)
    beta = beopt.tight_beta(coins(actions), functions, episodes, delta)
    counts, sums, worst = np.zeros((runs, actions)), np.zeros((runs, actions)), np.zeros(runs)
    for _ in range(episodes):
        chosen = np.arange(runs), np.argmin(sums**2 / (counts + 1e-9) + counts / 100, axis=1)
        counts[chosen] += 1
        sums[chosen] += rng.choice([-0.5, 0.5], runs)
        pull, gram = sums @ features, np.einsum("ra,ai,aj->rij", counts, features, features)
        worst = np.maximum(worst, np.einsum("ri,rij,rj->r", pull, np.linalg.pinv(gram), pull))
    assert (worst > beta).mean() <= delta
    assert beta < 10 * worst.max()


def test_features_pay_for_their_dimension():
    mdp = coins(50)
    narrow = beopt.LinearClass(np.ones((2, 50, 1)), 1, horizon=1)
    assert 20 * beopt.tight_beta(mdp, narrow, 1_000) < beopt.default_beta(mdp, narrow, 1_000)


def test_it_scales_with_the_units_and_golf_takes_it_by_name():
    widths = []
    for size in (1, Fraction(1, 10**12), 10**12):
        mdp = coins(2, size)
        run = beopt.golf(mdp, beopt.TabularClass.for_mdp(mdp), 5, beta="tight")
        assert run.beta == beopt.tight_beta(mdp, beopt.TabularClass.for_mdp(mdp), 5)
        widths.append(run.beta / float(size) ** 2)
    assert widths == pytest.approx([widths[0]] * 3, rel=1e-14)
