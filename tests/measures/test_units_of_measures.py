"""The dimensions, the rank, the assumptions and the checks do not depend on units."""

from fractions import Fraction

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

import beopt
from beopt import testing

TEN = Fraction(10)
POWERS = st.sampled_from([TEN**k for k in (-12, -7, 0, 7, 12)])
SHIFTS = st.sampled_from([0, TEN**-12, TEN**12, -(TEN**12)])


def moved(problem, scale, shift, factor=1):
    """Rewards become r·scale + shift. A linear class has `factor` moved into its features."""
    mdp, f = problem.mdp, problem.functions
    shift = 0 if f.kind == "linear" else shift
    mdp = beopt.MDP(mdp.transitions, mdp.rewards * scale + shift, start=mdp.start)

    def mapped(by_step):
        return [x * scale + shift * (mdp.shape[0] - h) for h, x in enumerate(by_step)]

    if f.kind == "linear":
        return mdp, beopt.LinearClass(
            f.features * factor, [r / factor for r in mapped(f.radius)], f.norm
        )
    if f.kind == "tabular":
        return mdp, beopt.TabularClass(f.shape, mapped(f.low), mapped(f.high))
    if f.kind == "product":
        return mdp, beopt.ProductClass(mapped(f.layers))
    return mdp, beopt.FiniteClass(np.stack(mapped(f.layers), axis=1))


@settings(max_examples=20)
@given(testing.problems(("tabular", "linear"), max_count=2), POWERS, SHIFTS, POWERS)
def test_continuous_dimensions(problem, scale, shift, factor):
    def brackets(mdp, functions, eps):
        results = [beopt.be_dimension(mdp, functions, eps, name) for name in ("greedy", "dirac")]
        results.append(beopt.eluder_dimension(functions, eps))
        return [(result.lower, result.upper, result.proof) for result in results]

    eps = Fraction(3, 10)
    assert brackets(*moved(problem, scale, shift, factor), eps * scale) == brackets(
        *moved(problem, 1, 0), eps
    )


@given(
    st.booleans().flatmap(lambda c: testing.problems(reference.CLASS_KINDS, complete=c)),
    POWERS,
    SHIFTS,
    POWERS,
)
def test_the_rank_and_the_assumptions(problem, scale, shift, factor):
    def answers(mdp, functions):
        found = beopt.assumptions(mdp, functions)
        return beopt.bellman_rank(mdp, functions).steps, found.realizable, found.complete

    assert answers(*moved(problem, scale, shift, factor)) == answers(*moved(problem, 1, 0))


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
@pytest.mark.parametrize(("scale", "shift"), [(TEN**-200, 0), (TEN**-12, TEN**12)])
def test_default_grids_and_zeta(kind, scale, shift):
    problem = reference.random_problem(kind, 0)
    plain, other = moved(problem, 1, 0), moved(problem, scale, shift)
    before, after = (beopt.be_profile(*model, "dirac").points for model in (plain, other))
    assert [(p.eps * scale, p.lower, p.upper) for p in before] == [
        (p.eps, p.lower, p.upper) for p in after
    ]
    zeta = beopt.bellman_rank(*other).zeta / float(scale)
    assert zeta == pytest.approx(beopt.bellman_rank(*plain).zeta, rel=1e-5)


@pytest.mark.parametrize("norm", [2, "inf"])
def test_tiny_features_and_a_tiny_eps(norm, tmp_path):
    unit = TEN**-170
    for size, eps in [(unit, unit / 2), (TEN**100, TEN**-300), (1, TEN**-30)]:
        functions = beopt.LinearClass(np.eye(3, dtype=int)[None] * size, 1, norm, horizon=1)
        result = beopt.eluder_dimension(functions, eps)
        result.save_certificate(tmp_path / "proof.json")
        assert result.value == beopt.check_certificate(tmp_path / "proof.json").lower == 3


@pytest.mark.parametrize("kind", ["finite", "product"])
@pytest.mark.parametrize(("scale", "shift"), [(TEN**-12, 0), (TEN**12, 0), (1, TEN**12)])
def test_the_checks(kind, scale, shift):
    problem = reference.random_problem(kind, 2, realizable=True, complete=True)

    def verdicts(scale, shift):
        checks = beopt.verify_bounds(
            *moved(problem, scale, shift), scale * Fraction(1, 10), episodes=20, rates=False
        )
        # The SEC has an absolute 1 in its definition, so its check applies in some units only.
        return [check.verdict for check in checks if check.name != "sec-vs-coverability"]

    assert verdicts(scale, shift) == verdicts(1, 0)


def bandit(q):
    count = q.shape[1]
    return beopt.MDP([[[1]] * count], [[0] * count], horizon=1), beopt.FiniteClass(q[:, None, None])


EYE = np.eye(3, dtype=int).astype(object)


@pytest.mark.parametrize(
    "q", [(1 + EYE) * TEN**-10, EYE + 10**17, 1 + EYE * TEN**-17, EYE * [1, TEN**-20, TEN**20]]
)
def test_exact_structure_is_never_hidden(q):
    result = beopt.bellman_rank(*bandit(q))
    assert (result.value, result.tolerance_decided) == (3, False)


@pytest.mark.parametrize(("tolerance", "rank"), [(1e-9, 3), (0.999, 3), (1.001, 1), (10**18, 0)])
def test_a_given_tolerance_is_absolute_at_any_size(tolerance, rank):
    assert beopt.bellman_rank(*bandit(EYE + 10**17), tolerance=tolerance).value == rank


def test_an_exact_miss_counts_unless_a_tolerance_is_given():
    model = bandit(EYE[:1] * TEN**-10)
    assert beopt.assumptions(*model).realizable is False
    assert beopt.assumptions(*model, tolerance=1e-9).realizable is True


def float_model(dtype, scale, miss=0):
    rng = np.random.default_rng(1)
    features = rng.dirichlet(np.ones(2), (4, 2)).astype(dtype)
    moves = features @ rng.dirichlet(np.ones(4), 2).astype(dtype)
    rewards = features @ (scale * rng.random(2)).astype(dtype)
    optimal = np.stack([rewards + moves @ rewards.max(axis=1), rewards]) * dtype(1 + miss)
    linear = beopt.LinearClass(features, [3 * scale, 2 * scale], "inf", 2)
    return beopt.MDP(moves, rewards, 2), linear, beopt.FiniteClass([optimal])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_model_in_floats_keeps_its_structure(dtype, scale):
    mdp, linear, optimal = float_model(dtype, scale)
    found = beopt.assumptions(mdp, linear)
    assert (found.realizable, found.complete, found.tolerance_decided) == (True, True, True)
    assert beopt.bellman_rank(mdp, linear).value == 2
    assert beopt.assumptions(mdp, optimal).realizable
    assert beopt.bellman_rank(mdp, optimal).value == 0
    miss = 1e-4 if dtype is np.float32 else 1e-7
    assert beopt.assumptions(mdp, float_model(dtype, scale, miss)[2]).realizable is False


@pytest.mark.parametrize("suffix", ["json", "toml", "npz"])
def test_a_saved_model_remembers_its_precision(suffix, tmp_path):
    mdp, _, optimal = float_model(np.float32, 1)
    beopt.save(tmp_path / f"model.{suffix}", mdp, optimal)
    loaded = beopt.load(tmp_path / f"model.{suffix}")
    assert beopt.assumptions(loaded.mdp, loaded.functions) == beopt.assumptions(mdp, optimal)


def test_doubles_that_arrive_as_fractions_still_pass():
    mdp, _, optimal = float_model(np.float64, 1)
    exact = beopt.MDP(mdp.transitions, mdp.rewards), beopt.FiniteClass(optimal.q)
    assert beopt.assumptions(*exact).realizability.tolerance_decided
