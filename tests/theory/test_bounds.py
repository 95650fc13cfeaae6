from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest
import reference

import beopt
from beopt._theory.bounds import BOUNDS
from beopt._theory.evidence import Evidence

NAMES = [
    *("policy-loss", "be-vs-rank", "be-vs-eluder", "linear-eluder", "golf-optimism"),
    *("pigeonhole", "golf-regret", "golf-fit", "golf-regret-dirac", "olive-phases"),
]


def evidence_for(name):
    problem = beopt.load("linear-basis" if name == "linear-eluder" else "combination-lock")
    return Evidence(problem.mdp, problem.functions, problem.eps, episodes=30)


def claim_dimension(e, family, lower, upper=None, **changes):
    honest, upper = e.dimension, lower if upper is None else upper
    lie = replace(honest(family, e.eps), lower=lower, upper=upper, steps=(), **changes)
    e.dimension = lambda *asked, **how: lie if asked == (family, e.eps) else honest(*asked, **how)


def claim(e, quantity, **changes):
    setattr(e, quantity, replace(getattr(e, quantity), **changes))


def claim_pessimism(e):
    claim(e, "golf", _steps=[replace(step, exact_value=Fraction(0)) for step in e.golf._steps])


LIES = {
    "policy-loss": lambda e: e.policy_losses.append((Fraction(1), 1 + Fraction(1, 10**30))),
    "be-vs-rank": lambda e: claim_dimension(e, "greedy", 1_000),
    "be-vs-eluder": lambda e: claim_dimension(e, "dirac", 1_000),
    "linear-eluder": lambda e: claim_dimension(e, "eluder", 1_000),
    "golf-optimism": claim_pessimism,
    "pigeonhole": lambda e: claim_dimension(e, "greedy", 0),
    "golf-regret": lambda e: claim(e, "golf", exact_regret=Fraction(10**6)),
    "golf-fit": lambda e: claim(e, "trace", fit_load=e.trace.fit_load + 10**6),
    "golf-regret-dirac": lambda e: claim(e, "golf", exact_regret=Fraction(10**6)),
    "olive-phases": lambda e: claim(e, "exact_olive", suboptimality=Fraction(1)),
}


@pytest.mark.parametrize(("name", "bound"), list(zip(NAMES, BOUNDS, strict=True)), ids=NAMES)
def test_a_false_quantity_is_seen_as_a_violation(name, bound):
    e = evidence_for(name)
    assert (bound(e).name, bound(e).verdict) == (name, "holds")
    LIES[name](e)
    assert bound(e).verdict == "violated"


def test_too_many_phases_are_seen_as_a_violation():
    e = evidence_for("olive-phases")
    claim(e, "exact_olive", phases=e.exact_olive.phases * 100)
    assert BOUNDS[-1](e).verdict == "violated"


@pytest.mark.parametrize("name", ["be-vs-rank", "be-vs-eluder", "linear-eluder", "pigeonhole"])
def test_an_open_bracket_is_undecided(name):
    e = evidence_for(name)
    for family in ("greedy", "dirac", "eluder"):
        claim_dimension(e, family, 0, 1_000)
    assert BOUNDS[NAMES.index(name)](e).verdict == "undecided"


def test_a_failed_hypothesis_is_named():
    problem = beopt.load("incomplete")
    checks = beopt.verify_bounds(problem.mdp, problem.functions, 0.1)
    assert [check.name for check in checks] == NAMES
    assert checks["be-vs-eluder"].verdict == "not-applicable"
    assert "completeness" in checks["be-vs-eluder"].note
    assert [c.name for c in checks if c.probability == 0.99] == ["golf-fit", "golf-regret-dirac"]
    assert "needs completeness" in checks.rates[0].note


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_no_bound_fails_on_random_problems(kind):
    listed, verdicts = kind in ("finite", "product"), Counter()
    for seed in range(100 if listed else 45):
        problem = reference.random_problem(
            kind, seed, realizable=seed % 3 > 0, complete=seed % 3 == 2
        )
        checks = beopt.verify_bounds(
            *(problem.mdp, problem.functions, Fraction(1, 3 + listed * 7)),
            kind="v" if listed and seed % 4 == 0 else "q",
            episodes=30 if listed else 6,
            delta=0.05,
            seed=seed,
            rates=False,
            time_limit=1,
        )
        assert not [check for check in checks.violated if check.probability is None], seed
        verdicts.update((check.name, check.verdict) for check in checks)
    inapplicable = {"linear-eluder"} if listed else {"golf-fit"}
    inapplicable |= {"linear-eluder"} if kind == "tabular" else set()
    for name in set(NAMES) - inapplicable:
        assert verdicts[name, "holds"] >= 3, name
        assert verdicts[name, "violated"] <= 0.05 * verdicts[name, "holds"], name


@pytest.mark.parametrize("kind", ["finite", "product", "tabular"])
def test_rescaling_reaches_the_papers_range_and_keeps_the_dimension(kind):
    base = reference.random_problem(kind, 1)
    mdp = beopt.MDP(base.mdp.transitions, base.mdp.rewards * 9 - 2)
    before = beopt.verify_bounds(mdp, base.functions, 1, episodes=3, rates=False)
    assert "some rewards are negative" in before.normalisation
    scaled, functions, factor = beopt.rescale(mdp, base.functions)
    assert not beopt.verify_bounds(scaled, functions, 1, episodes=3, rates=False).normalisation
    for eps in (Fraction(7, 9), Fraction(15, 7)):
        value = beopt.be_dimension(mdp, base.functions, eps).value
        assert beopt.be_dimension(scaled, functions, eps * factor).value == value


def test_rates_are_ratios_to_the_measured_run():
    problem = beopt.load("combination-lock")
    rate = beopt.verify_bounds(problem.mdp, problem.functions, 0.1, episodes=100).rates[0]
    assert (rate.name, rate.measured) == ("GOLF regret", 8)
    assert rate.ratio == pytest.approx(8 / (4 * (rate.d * 100 * 2.7726) ** 0.5), rel=1e-4)
