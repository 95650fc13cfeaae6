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
    *("golf-theorem", "star-vs-eluder", "eluder-vs-size", "coverability-range"),
    "sec-vs-coverability",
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


def claim_found(e, task, value):
    """Replace the bracket of each quantity whose task begins so."""
    honest = e.once

    def once(name, *arguments):
        found = honest(name, *arguments)
        return replace(found, lower=value, upper=value) if name.startswith(task) else found

    e.once = once


LIES = {
    "golf-theorem": lambda e: claim(e, "golf", exact_regret=Fraction(10**6)),
    "star-vs-eluder": lambda e: claim_found(e, "star", 2),
    "eluder-vs-size": lambda e: claim_found(e, "eluder", 0),
    "coverability-range": lambda e: claim_found(e, "coverability", Fraction(5)),
    "sec-vs-coverability": lambda e: claim_found(e, "SEC", Fraction(37)),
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


@pytest.mark.parametrize(("name", "bound"), BOUNDS.items(), ids=NAMES)
def test_a_false_quantity_is_seen_as_a_violation(name, bound):
    e = evidence_for(name)
    assert (bound(e).name, bound(e).verdict) == (name, "holds")
    LIES[name](e)
    assert bound(e).verdict == "violated"


def test_too_many_phases_are_seen_as_a_violation():
    e = evidence_for("olive-phases")
    claim(e, "exact_olive", phases=e.exact_olive.phases * 100)
    assert BOUNDS["olive-phases"](e).verdict == "violated"


@pytest.mark.parametrize("name", ["be-vs-rank", "be-vs-eluder", "linear-eluder", "pigeonhole"])
def test_an_open_bracket_is_undecided(name):
    e = evidence_for(name)
    for family in ("greedy", "dirac", "eluder"):
        claim_dimension(e, family, 0, 1_000)
    assert BOUNDS[name](e).verdict == "undecided"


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
    inapplicable = {"linear-eluder"} if listed else {"golf-fit", "golf-theorem"}
    inapplicable |= {"eluder-vs-size"} | (set() if listed else {"star-vs-eluder", NAMES[-1]})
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


def test_only_the_checks_that_are_asked_for_are_made(cli):
    problem, tasks = beopt.load("combination-lock"), []
    question = problem.mdp, problem.functions, "1/10"
    checks = beopt.verify_bounds(*question, only="be-vs-rank", progress=tasks.append)
    assert ([check.name for check in checks], checks.rates) == (["be-vs-rank"], ())
    assert sorted(tasks) == ["Bellman rank", "greedy dimension"]
    with pytest.raises(beopt.InputError, match="did you mean 'pigeonhole'"):
        beopt.verify_bounds(*question, only=["pigeon-hole"])
    printed = cli("verify", "float-tie", "--only", "golf-fit,be-vs-rank", "--json").json
    assert [check["name"] for check in printed["checks"]][1:] == ["golf-fit", "be-vs-rank"]


@pytest.mark.parametrize(
    ("model", "options", "note"),
    [
        ("incomplete", {}, "this class is not complete"),
        ("separation", {}, "Q* is not in this class"),
        ("combination-lock", {"kind": "v"}, "Q-type only"),
        ("combination-lock", {"beta": "1/100"}, "too small"),
        ("riverswim", {}, "finite and product classes only"),
    ],
)
def test_the_regret_theorem_says_why_it_does_not_apply(model, options, note):
    problem = beopt.load(model)
    (check,) = beopt.verify_bounds(
        problem.mdp, problem.functions, 1, only="golf-theorem", episodes=5, **options
    )
    assert check.verdict == "not-applicable"
    assert note in check.note


def test_the_regret_theorem_grows_as_the_root_of_the_episodes():
    problem = beopt.load("combination-lock")
    short, long = (
        beopt.verify_bounds(
            problem.mdp, problem.functions, 1, only="golf-theorem", episodes=count, beta="tight"
        )[0]
        for count in (100, 400)
    )
    assert (short.verdict, long.verdict, long.probability) == ("holds", "holds", 0.97)
    assert long.right[0] / short.right[0] == pytest.approx(2, rel=0.02)


def test_an_error_that_ties_with_eps_leaves_nothing_undecided():
    problem = beopt.load("linear-basis")
    (check,) = beopt.verify_bounds(problem.mdp, problem.functions, 1, only="pigeonhole", episodes=5)
    assert check.verdict == "holds"


def test_large_residuals_are_outside_the_bound_on_the_sec():
    mdp = beopt.MDP([[[1]]], [[0]], 2)
    for layers, verdict in (([[1, 0], [0, 1]], "holds"), ([[1, 0], [0, -1]], "not-applicable")):
        functions = beopt.ProductClass([[[[x]] for x in step] for step in layers])
        assert beopt.verify_bounds(mdp, functions, 1, only=NAMES[-1])[0].verdict == verdict
