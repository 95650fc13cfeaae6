from fractions import Fraction

import numpy as np
import pytest
import reference

import beopt
from beopt._learners import olive

EPS = Fraction(1, 20)
VARIANTS = [*((kind, "q") for kind in reference.CLASS_KINDS), ("finite", "v"), ("product", "v")]


@pytest.fixture(autouse=True)
def a_quick_bound_on_the_dimension(monkeypatch):
    monkeypatch.setattr(olive, "_DIMENSION_CHECKS", 5)


@pytest.mark.parametrize(("kind", "form"), VARIANTS)
def test_exact_mode_is_eps_optimal_within_its_phases(kind, form):
    phases = 0
    for seed in range(15):
        problem = reference.random_problem(kind, seed, horizon=3, count=3)
        mdp = problem.mdp
        run = beopt.olive(mdp, problem.functions, EPS, exact=True, kind=form, max_phases=10**4)
        assert run.stop is None
        assert run.suboptimality == mdp.optimal_value - mdp.policy_value(run.policy) <= EPS
        assert len(run.phases) <= run.dimension * 3 + 1
        optimism = np.array([phase.optimism for phase in run.phases])
        assert (np.diff(optimism) <= 1e-6).all()
        assert optimism[-1] >= mdp.optimal_value - 1e-6
        phases += len(run.phases)
    assert phases > 20


@pytest.mark.parametrize(("kind", "form"), VARIANTS)
def test_sampled_mode_fails_no_more_often_than_delta_allows(kind, form):
    failures = 0
    for seed in range(20):
        problem = reference.random_problem(kind, seed, count=3)
        run = beopt.olive(problem.mdp, problem.functions, EPS, seed=seed, kind=form, delta=0.05)
        assert run.episodes == sum(phase.episodes for phase in run.phases)
        failures += bool(run.stop) or run.suboptimality > EPS
    assert failures <= 1


def test_frozen_lake_with_the_theorys_sample_sizes():
    problem = beopt.load("frozen-lake")
    run = beopt.olive(problem.mdp, problem.functions, 0.01, seed=0)
    assert run.episodes > 10**9
    assert run.suboptimality <= Fraction(1, 100)
    counts = [phase.survivor_count for phase in run.phases]
    assert counts == sorted(counts, reverse=True)
    assert 0 in run.phases[-1].survivors
    assert run.to_dict() == beopt.olive(problem.mdp, problem.functions, 0.01, seed=0).to_dict()


def test_a_product_behaves_as_its_expansion():
    problem = reference.random_problem("product", 5, horizon=3, count=3)
    expanded = beopt.FiniteClass(np.array(reference.members(problem.functions)))
    records = [
        [
            (p.optimism, p.step, p.survivor_count)
            for p in beopt.olive(problem.mdp, f, EPS, True).phases
        ]
        for f in (problem.functions, expanded)
    ]
    assert records[0] == records[1]
    assert len(records[0]) > 1


def test_the_thresholds_are_those_of_the_guarantee():
    problem = beopt.load("combination-lock")
    exact, sampled = (
        beopt.olive(problem.mdp, problem.functions, 0.4, mode, 0, dimension=9)
        for mode in (True, False)
    )
    assert (exact.zeta_act, exact.zeta_elim, exact.max_phases) == pytest.approx((0.1, 0.1 / 6, 37))
    assert (sampled.zeta_act, sampled.zeta_elim) == pytest.approx((0.075, 0.05 / 6))
    few = beopt.olive(problem.mdp, problem.functions, 0.4, seed=0, samples_act=3, samples_elim=7)
    assert few.episodes == 10 * len(few.phases) - 7


def test_olive_needs_no_completeness():
    problem = beopt.load("incomplete")
    run = beopt.olive(problem.mdp, problem.functions, EPS, seed=0)
    assert (run.suboptimality, [phase.member for phase in run.phases]) == (0, [0, 1])


@pytest.mark.parametrize(
    "functions", [beopt.FiniteClass([[[[2]]], [[[3]]]]), beopt.TabularClass((1, 1, 1), 2, 3)]
)
def test_a_class_that_is_not_realizable_is_eliminated(functions):
    run = beopt.olive(beopt.MDP([[[1]]], [[0]], 1), functions, EPS, exact=True)
    assert (run.stop, len(run.phases)) == ("all-eliminated", 1)
    assert "not realizable" in run.message


def test_a_phase_that_repeats_for_ever_stops_at_max_phases():
    problem = beopt.load("incomplete")
    run = beopt.olive(problem.mdp, problem.functions, EPS, True, zeta_elim=5, max_phases=4)
    assert (run.stop, len(run.phases)) == ("max-phases", 4)
    assert "survive its own phase" in run.message


@pytest.mark.parametrize("high", [10**3, 10**6])
def test_a_loose_box_does_not_change_the_outcome(high):
    mdp = beopt.catalogue.get("riverswim", states=2, horizon=3).mdp
    run = beopt.olive(mdp, beopt.TabularClass(mdp.shape, 0, high), EPS, exact=True)
    assert run.stop is None
    assert run.phases[-1].optimism == pytest.approx(float(mdp.optimal_value), abs=float(EPS))


@pytest.mark.parametrize("name", ["zeta_act", "zeta_elim"])
def test_a_negative_threshold_is_refused(name):
    problem = beopt.load("incomplete")
    with pytest.raises(beopt.InputError, match=f"{name} must not be negative"):
        beopt.olive(problem.mdp, problem.functions, EPS, **{name: -1})
