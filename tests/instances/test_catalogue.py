from dataclasses import replace
from pathlib import Path

import pytest
import reference
from hypothesis import find, given

import beopt
from beopt import testing

MODELS = reference.ROOT / "models"
VARIED = [
    *(f"linear-axes:d={d},n=5,eps={eps}" for d, eps in ((2, "1/100"), (3, "1/5"), (4, "1/2"))),
    *("coverability-separation:k=1", "coverability-separation:k=5"),
    *(f"separation:m={m}" for m in (1, 2, 3, 4, 5, 30)),
    *(f"separation-realizable:m={m}" for m in (1, 2, 4, 9)),
    *("singletons:n=12", "thresholds:n=12", "parities:d=4", "linear-basis:d=9,radius=1/3"),
    *("linear-halving:n=12,eps=0.003", "riverswim:states=3,horizon=1", "block-mdp:observations=1"),
    *(f"combination-lock:actions=3,functions={kind}" for kind in ("finite", "product", "tabular")),
    *(f"random:kind={kind},complete=true,seed=5" for kind in reference.CLASS_KINDS),
    *("linear-mdp:states=6,actions=3,d=3,seed=2", "generalised-linear:grid=4"),
]


@pytest.mark.parametrize("name", [*beopt.catalogue.names(), *VARIED])
def test_every_known_answer_is_reproduced(name):
    checks = beopt.verify_known(beopt.load(name))
    assert {check.verdict for check in checks} == {"holds"}


def test_the_separation_at_thirty():
    problem = beopt.catalogue.get("separation", m=30)
    testing.assert_dimension(problem, 4)
    testing.assert_dimension(problem.functions, 29, "1/2")
    assert beopt.bellman_rank(problem.mdp, problem.functions).value == 30


def test_the_models_folder_passes(cli):
    outcome = cli("verify", MODELS, "--json")
    assert (outcome.code, outcome.json["violated"], outcome.json["undecided"]) == (0, 0, 0)
    assert len(outcome.json["models"]) == len(list(MODELS.iterdir()))


def test_the_saved_models_are_those_of_the_catalogue():
    saved = [beopt.load(path) for path in MODELS.iterdir() if path.stem in beopt.catalogue.names()]
    assert len(saved) > 10
    assert all(problem == beopt.load(problem.name) for problem in saved)


@pytest.mark.parametrize(
    "known",
    [
        beopt.Known("be", 5, "1/2"),
        beopt.Known("eluder", 6, "1/2"),
        beopt.Known("rank", 5),
        beopt.Known("optimal-value", 1),
        beopt.Known("realizable", True),
        beopt.Known("complete", True),
    ],
    ids=lambda known: known.quantity,
)
def test_a_wrong_known_answer_fails_the_suite(known, cli, tmp_path: Path):
    beopt.save(tmp_path / "wrong.toml", replace(beopt.load("separation"), known=(known,)))
    outcome = cli("verify", tmp_path)
    assert outcome.code == 1
    assert "1 of 1 models: 1 violated" in outcome.out


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("seperation", "did you mean 'separation'"),
        ("separation:n=3", "unknown parameter 'n'"),
        ("separation:m=0", "m must be at least 1"),
        ("separation:m", "name=value"),
        ("parities:d=99", "above the limit"),
        ("FrozenLake-v1", "needs a horizon"),
        ("Nowhere-v0:horizon=2", "Gymnasium cannot make"),
    ],
)
def test_bad_names_get_clear_errors(name, message):
    with pytest.raises(beopt.InputError, match=message):
        beopt.load(name)


def test_a_failed_assertion_shows_the_evidence():
    with pytest.raises(AssertionError, match=r"(?s)expected dimension 3.*: 2\n.*column"):
        testing.assert_dimension([[1, 0], [0, 1]], 3, 0.5)


def test_an_open_bracket_fails_an_assertion():
    table = beopt.load_table(reference.CASES / "tables/dirac-50.csv")
    with pytest.raises(AssertionError, match="still open"):
        testing.assert_dimension(table, 17, 50, time_limit=0)


def test_undecided_bounds_fail_unless_allowed():
    problem = beopt.load("combination-lock")
    assert not testing.assert_bounds_hold(problem.mdp, problem.functions, 0.1).violated
    with pytest.raises(AssertionError, match="golf-regret: undecided"):
        testing.assert_bounds_hold(problem.mdp, problem.functions, 0.1, time_limit=0)
    options = {"time_limit": 0, "allow_undecided": True}
    assert testing.assert_bounds_hold(problem.mdp, problem.functions, 0.1, **options).undecided


@given(testing.problems(reference.CLASS_KINDS, realizable=True))
def test_the_realizable_strategy_is_realizable(problem):
    assert beopt.assumptions(problem.mdp, problem.functions).realizable


def test_tables_shrink_to_a_small_counterexample():
    table = find(testing.tables(), lambda rows: beopt.de_dimension(rows, "1/8").value >= 2)
    assert (len(table), len(table[0])) == (2, 2)
