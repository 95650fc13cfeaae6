"""Proofs as users meet them: files, commands, limits and labels."""

import json
import subprocess
import sys
from fractions import Fraction

import certifying
import numpy as np
import pytest
import reference

import beopt
from beopt import testing
from beopt._checker import checker
from beopt._exact import limits
from beopt._formats import certificates
from beopt._formats.certified_instance import encode_instance
from beopt._proofs import refutation

MODELS = reference.ROOT / "models"


def published(name):
    return np.loadtxt(reference.CASES / "tables" / f"{name}.csv", int, delimiter=",")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.json"


def test_every_known_dimension_in_the_models_has_a_proof_that_checks(cli):
    outcome = cli("verify", MODELS, "--prove", "--json")
    assert outcome.code == 0
    checks = [check for model in outcome.json["models"].values() for check in model["checks"]]
    dimensions = [check for check in checks if check["name"].startswith(("be ", "eluder"))]
    assert len(dimensions) >= 20
    assert all("proof checked" in c["note"] and c["proof"] == "exact" for c in dimensions)


def test_version_2_adds_two_keys_and_a_plain_certificate_is_as_before(path):
    result = beopt.de_dimension(published("dirac-20"), 50)
    assert result.save_certificate(path) is result
    before = json.loads(path.read_text())
    assert before["version"] == 1 and beopt.check_certificate(path).upper is None
    assert result.save_certificate(path, upper=True).proven_upper == 10
    after = json.loads(path.read_text())
    assert after == before | {"version": 2, "upper": 10, "upper_proof": after["upper_proof"]}
    check = beopt.check_certificate(path)
    assert (check.lower, check.upper) == (10, 10) and "is exactly 10" in check.message


def test_the_written_checker_runs_with_no_packages(cli, path, tmp_path):
    script = tmp_path / "referee.py"
    assert cli("checker", script).code == 0
    assert cli("checker", path).code == 2
    assert cli("eluder", "moving-base", "--certificate", path, "--prove").code == 0

    def run():
        command = [sys.executable, "-I", "-S", "-OO", script, path]
        return subprocess.run(command, capture_output=True, cwd=tmp_path, encoding="utf-8")

    assert (done := run()).returncode == 0 and "eluder dimension" in done.stdout
    assert "is exactly 4" in done.stdout
    path.write_text(path.read_text().replace('"upper": 4', '"upper": 3'))
    assert (done := run()).returncode == 1 and not done.stderr


@pytest.mark.parametrize("options", certifying.CONVENTIONS, ids=str)
def test_both_bounds_in_every_convention(options, path):
    rng = np.random.default_rng(2)
    for base in (None, 0, "any"):
        table = certifying.random_table(rng, 5)
        result = beopt.eluder_dimension(table, "1/4", base=base, **options)
        result.save_certificate(path)
        assert beopt.check_certificate(path).lower == result.value
        result.save_certificate(path, upper=True)
        assert beopt.check_certificate(path).upper == result.value


def test_a_lower_bound_does_not_pass_for_that_of_a_stricter_convention(path):
    loose = [
        (beopt.de_dimension([["1/4", "1/2", 1]], "1/8", scale="each"), {"scale": "common"}),
        (beopt.de_dimension([[1, "1/2"], ["1/2", 1]], "1/4"), {"scale": "fixed"}),
        (beopt.de_dimension(np.eye(4, dtype=int) + 1, "1/2"), {"norm": 1}),
        (beopt.eluder_dimension(beopt.catalogue.get("moving-base"), "1/2"), {"base": "any"}),
    ]
    for result, stricter in loose:
        result.save_certificate(path, upper=True)
        document = json.loads(path.read_text()) | stricter | {"upper": None, "upper_proof": None}
        path.write_text(json.dumps(document))
        assert not beopt.check_certificate(path)


def classes(problem):
    features = np.random.default_rng(0).integers(-2, 3, (2, 2, 2)) * Fraction(1, 2)
    high = np.arange(1, 9).reshape(2, 2, 2) * Fraction(1, 4)
    return [
        problem.functions,
        beopt.TabularClass((2, 2, 2), 0, high),
        beopt.LinearClass(features, 1, 1, horizon=2),
        beopt.PolytopeClass.bounded(features, 0, 1, horizon=2),
    ]


@pytest.mark.parametrize("family", ["greedy", "dirac", "reachable", "policies", "custom"])
def test_every_family_with_every_kind_of_class(family, path):
    problem = reference.random_problem("product", 0, realizable=False)
    policies = np.random.default_rng(0).integers(2, size=(3, 2, 2))
    own = beopt.Distributions.from_policies(problem.mdp, policies)
    for functions in classes(problem):
        result = beopt.be_dimension(
            problem.mdp, functions, "3/5", own if family == "custom" else family
        )
        assert result.save_certificate(path, upper=True).proof == "exact"
        model = beopt.Problem(problem.mdp, functions, distributions=own)
        check = beopt.check_certificate(path, problem=model)
        assert (check.lower, check.upper) == (result.value, result.value), functions


def test_a_state_that_no_policy_reaches_is_not_in_the_reachable_family(path):
    problem = beopt.catalogue.get("riverswim", horizon=1)
    beopt.be_dimension(problem.mdp, problem.functions, "1/10", "dirac").save_certificate(path)
    path.write_text(path.read_text().replace('"dirac"', '"reachable"'))
    assert "no policy reaches state" in beopt.check_certificate(path).message


def test_a_numerical_result_becomes_exact():
    features = np.random.default_rng(1).integers(-9, 10, (1, 8, 2)) * Fraction(1, 10)
    result = beopt.eluder_dimension(beopt.LinearClass(features, 1, horizon=1), "2/5")
    proven = result.prove()
    assert (result.proof, proven.proof, proven.value) == ("numerical", "exact", result.value)
    assert proven.to_dict()["proven_upper"] == result.value and "in rationals" in str(proven)


def test_more_time_gives_a_bound_that_is_no_worse_and_always_checks(path):
    result, bounds = beopt.de_dimension(published("greedy-20"), 50), []
    for limit in (0, 0.02, 1):
        with pytest.warns(beopt.InputWarning, match="not 11: time ran out"):
            proven = result.save_certificate(path, upper=True, time_limit=limit)
        assert proven.upper == 11 < proven.proven_upper == beopt.check_certificate(path).upper
        bounds.append(proven.proven_upper)
    assert bounds == sorted(bounds, reverse=True) and bounds[-1] < bounds[0]


def test_a_slow_lower_bound_leaves_the_proof_its_time(clock, monkeypatch):
    def slow(*arguments):
        clock.ticks += 10**8
        return encode_instance(*arguments)

    monkeypatch.setattr(certificates, "encode_instance", slow)
    result = beopt.de_dimension(np.eye(6, dtype=int) + 1, "1/2")
    assert result.prove(time_limit=5).proven_upper == 4


def test_the_limit_stops_the_proof_while_it_reads_the_mdp(clock, monkeypatch):
    def slow(*arguments):
        clock.ticks += 10**6
        return distribution(*arguments)

    document = certifying.for_problem(beopt.load("riverswim"), "1/10", "dirac")
    assert len(document["instance"]["transitions"]) > 5
    distribution = checker.distribution
    monkeypatch.setattr(checker, "distribution", slow)
    assert certifying.proven(document, time_limit=0.5)["upper"] is None
    assert clock() < 3


def test_a_full_file_holds_the_best_bound_that_fits(path, monkeypatch):
    result = beopt.de_dimension(published("greedy-20"), 50)
    monkeypatch.setattr(limits, "FILE_BYTES", 20_000)
    with pytest.warns(beopt.InputWarning, match="limit on size"):
        result.save_certificate(path, upper=True)
    assert 11 < beopt.check_certificate(path).upper < 15


def test_ctrl_c_leaves_a_valid_certificate(path, monkeypatch):
    def interrupted(self, count):
        raise KeyboardInterrupt

    result = beopt.de_dimension(published("dirac-20"), 50)
    monkeypatch.setattr(refutation.Refutation, "advance", interrupted)
    with pytest.warns(beopt.InputWarning, match="interrupted"):
        result.save_certificate(path, upper=True)
    assert beopt.check_certificate(path).upper > 10


def test_the_certificate_of_one_step_still_covers_every_step(path):
    functions = beopt.ProductClass([[[[0, 0]], [[1, 0]]], [[[0, 0]], [[1, 0]], [[0, 1]]]])
    whole = beopt.eluder_dimension(functions, "1/2", by_step=True)
    least = min(whole.steps, key=lambda step: step.upper)
    assert least.upper < whole.value
    with pytest.warns(beopt.InputWarning, match="covers every step"):
        least.save_certificate(path, upper=True)
    assert beopt.check_certificate(path).upper == whole.value


def test_a_model_is_recognised_under_other_names_and_any_change_is_named(cli, path, write):
    source = MODELS / "machine-repair.toml"
    assert cli("dim", source, "--certificate", path, "--prove").code == 0
    text = source.read_text()
    assert cli("check", path, "--model", write("a.toml", text.replace("broken", "down"))).code == 0
    for old, new, complaint in [
        ('start = "working"', 'start = "broken"', "the start"),
        ("[[[2, 1], [0, 1]]", "[[[2, 1], [0, 3]]", "function 1 at step 0"),
    ]:
        assert old in text
        outcome = cli("check", path, "--model", write("b.toml", text.replace(old, new)), "--json")
        assert outcome.code == 1 and complaint in outcome.json["message"]
        assert outcome.json["lower"] is outcome.json["upper"] is None
    assert "table" in cli("check", path, "--model", write("t.csv", "1,2\n3,4\n")).out
    problem = beopt.load(source)
    shifted = beopt.MDP(problem.mdp.transitions, problem.mdp.rewards + 1)
    check = beopt.check_certificate(path, problem=(shifted, problem.functions))
    assert not check and "the mean reward" in check.message
    with pytest.raises(beopt.InputError, match="give a Problem"):
        beopt.check_certificate(path, problem=problem.functions)


def test_a_table_is_compared_entry_by_entry(path):
    beopt.de_dimension([[1, 0], [0, 1]], "1/2").save_certificate(path)
    assert beopt.check_certificate(path, problem=np.eye(2))
    assert "row 1" in beopt.check_certificate(path, problem=[[1, 0], [0, 2]]).message
    assert "number of rows" in beopt.check_certificate(path, problem=[[1, 0]]).message


def test_the_command_says_when_the_proof_falls_short(cli, path):
    assert "needs --certificate" in cli("dim", "separation", "--prove").err
    table = reference.CASES / "tables" / "greedy-20.csv"
    outcome = cli("dim", table, "--eps", 50, "--certificate", path, "--prove", "--time-limit", 1)
    assert outcome.code == 3 and "proves an upper bound of only" in outcome.err
    assert cli("check", path).code == 0


def test_misplaced_arguments_are_refused(path):
    result = beopt.de_dimension([[1]], "1/2")
    for options in ({"upper": 1}, {"time_limit": 5}, {"upper": True, "time_limit": -1}):
        with pytest.raises(beopt.InputError):
            result.save_certificate(path, **options)
    assert not path.exists()


def test_assert_dimension_can_ask_for_a_proof():
    result = testing.assert_dimension(published("greedy-20"), 11, 50, prove=True)
    assert result.proven_upper == 11
    with pytest.raises(AssertionError, match="best proof"):
        testing.assert_dimension(result, 11, prove=True, time_limit=0)
