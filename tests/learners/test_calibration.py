"""least_beta, explain and the calibrated constants, against the definitions."""

from fractions import Fraction

import numpy as np
import pytest
import reference

import beopt


def noisy_problem(kind, seed):
    problem = reference.random_problem(kind, seed, states=3, realizable=True)
    return problem.mdp, problem.functions


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_least_beta_is_the_greatest_excess_of_the_optimal_function(kind, seed):
    mdp, functions = noisy_problem(kind, seed)
    run = beopt.golf(mdp, functions, 15, 1, seed=seed)

    def membership(episode, beta):
        return beopt.golf_membership(functions, run.data[: 2 * episode], beta, mdp.optimal_q)

    excess = max(membership(k, 0).excess.max() for k in range(15))
    assert run.least_beta == pytest.approx(max(excess, 0), rel=1e-8)
    assert all(membership(k, run.least_beta) for k in range(15))
    assert run.to_dict()["least_beta"] == run.least_beta


def test_least_beta_scales_with_the_units():
    mdp, _ = noisy_problem("tabular", 1)
    values = []
    for unit in (Fraction(1, 10**12), 1, 10**12):
        scaled = beopt.MDP(mdp.transitions, mdp.rewards * unit + 7 * unit)
        run = beopt.golf(scaled, beopt.TabularClass.for_mdp(scaled), 20, unit**2, seed=0)
        values.append(run.least_beta / unit**2)
    assert values[0] > 0
    assert values == pytest.approx([values[0]] * 3)


def test_a_class_without_the_optimal_function_has_no_least_beta():
    mdp, _ = noisy_problem("finite", 1)
    wrong = beopt.FiniteClass([mdp.optimal_q + 1])
    assert beopt.golf(mdp, wrong, 3, seed=0).least_beta is None
    with pytest.raises(beopt.InputError, match=r"needs Q\*"):
        beopt.golf(mdp, wrong, 3, "calibrated")
    with pytest.raises(beopt.InputError, match=r"Q\* may not be"):
        beopt.olive(mdp, wrong, 0.1, calibrated=True)


def test_a_run_says_when_its_set_never_bound():
    lock = beopt.load("combination-lock")
    wide, tight = (beopt.golf(lock.mdp, lock.functions, 50, beta, seed=0) for beta in (10**6, 0.1))
    assert (wide.never_bound, tight.never_bound) == (True, False)
    assert "never bound" in str(wide)
    assert "never bound" not in str(tight)


@pytest.mark.parametrize("kind", ["finite", "product"])
def test_explain_gives_the_losses_of_the_definition(kind):
    mdp, functions = noisy_problem(kind, 1)
    run, verdicts = beopt.golf(mdp, functions, 12, "1/4", seed=0), set()
    paths = list(np.ndindex(*map(len, functions.layers)))
    names = range(functions.size) if kind == "finite" else paths
    for episode in (0, 3, 12):
        data = run.data[: 2 * episode]
        for name, f in zip(names, reference.members(functions)):
            why = run.explain(episode, name)
            assert why.inside == bool(beopt.golf_membership(functions, data, "1/4", f))
            verdicts.add(why.inside)
            if not why:
                following = f[why.step + 1] if why.step == 0 else None
                losses = [
                    reference.loss(data, why.step, g, following) for g in functions.layers[why.step]
                ]
                assert why.loss == reference.loss(data, why.step, f[why.step], following)
                assert why.best_loss == min(losses) == losses[why.best_layer] < why.loss - why.beta
                assert f"at step {why.step} its loss" in str(why)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("kind", "episode", "function", "cause"),
    [
        ("finite", 3, 0, "episode must be at most 2"),
        ("finite", 0, 99, "function must be below"),
        ("finite", 0, "f99", "unknown value"),
        ("product", 0, 0, "for each of the 2 steps"),
        ("tabular", 0, 0, "listed classes"),
    ],
)
def test_explain_names_what_it_cannot_take(kind, episode, function, cause):
    with pytest.raises(beopt.InputError, match=cause):
        beopt.golf(*noisy_problem(kind, 1), 2, seed=0).explain(episode, function)


def test_a_calibrated_beta_learns_where_the_default_does_not(cli):
    problem = beopt.load("riverswim:states=2,horizon=3")
    default, first, second = (
        beopt.golf(problem.mdp, problem.functions, 80, beta, seed)
        for beta, seed in ((None, 0), ("calibrated", 0), ("calibrated", 1))
    )
    assert 0 < first.beta == second.beta < default.beta / 10
    assert first.regret[-1] < default.regret[-1]
    assert first.beta_source == "calibrated"
    assert (
        "no guarantee" in cli("golf", "combination-lock", "--episodes=9", "--beta=calibrated").out
    )


def test_calibrated_olive_needs_far_fewer_episodes():
    mdp, functions = noisy_problem("finite", 1)
    proven, tuned = (beopt.olive(mdp, functions, 0.1, seed=0, calibrated=c) for c in (False, True))
    assert tuned.suboptimality <= 0.1
    assert tuned.episodes < proven.episodes / 10
    assert "no guarantee" in str(tuned)
    with pytest.raises(beopt.InputError, match="give neither"):
        beopt.olive(mdp, functions, 0.1, exact=True, calibrated=True)


def test_pilots_keep_to_the_time_limit():
    mdp, functions = noisy_problem("finite", 1)
    run = beopt.golf(mdp, functions, 10_000, "calibrated", seed=0, time_limit=0.05)
    assert (run.stop, run.episodes) == ("time-limit", 0)
    phases = beopt.olive(mdp, functions, 0.1, calibrated=True, dimension=2, time_limit=0.002)
    assert (phases.stop, phases.phases) == ("time-limit", ())
