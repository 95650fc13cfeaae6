"""Results say what they rest on, and their numbers can always be written as text."""

import json
from fractions import Fraction

import numpy as np
import pytest

import beopt
from beopt._sequences.sequence import checked_chain
from beopt._sequences.stage import Stage

BALL = beopt.LinearClass([[[1, 0], [0, 1], [1, 1], [1, 2], [2, 1], [1, -1]]], 1, horizon=1)


def test_a_profile_says_what_each_point_rests_on():
    profile = beopt.eluder_profile(BALL, grid=[1.5, 10])
    assert [point.proof for point in profile.points] == ["numerical", "exact"]
    assert profile.proof == profile.at(1.6).proof == profile.to_dict()["proof"] == "numerical"
    assert "numerical" in str(profile)
    assert beopt.de_profile([[1]]).proof == "exact"


def test_checks_known_answers_and_sweeps_carry_their_labels():
    mdp = beopt.MDP(
        [[[1]] * 6],
        [[0.1234567890123, 0, 0.1234567890124, 0.1234567890123, 0.2469135780246, 0.1234567890123]],
        1,
    )
    known = (
        beopt.Known("eluder", beopt.eluder_dimension(BALL, 1.5).value, eps=1.5),
        beopt.Known("realizable", True),
    )
    problem = beopt.Problem(mdp, BALL, known=known)
    eluder, realizable = checks = beopt.verify_known(problem)
    assert (eluder.proof, eluder.tolerance_decided) == ("numerical", False)
    assert (realizable.verdict, realizable.tolerance_decided) == ("holds", True)
    assert "numerical" in str(checks)
    assert "the tolerance decided" in checks._repr_html_()

    from beopt._studies.sweep.tasks import TASKS

    record = TASKS["verify"].run(problem, eps=1.5, episodes=2)
    assert "linear-eluder" in record["numerical"]
    assert "policy-loss" not in record["numerical"]
    assert "be-vs-eluder" in record["tolerance_decided"]


def test_a_sequence_outranks_a_numerical_bound_and_never_an_exact_one():
    chain = checked_chain([0], [0], [[Fraction(2)]], Fraction(1))
    stage = Stage(Fraction(1), 5)
    stage.cap(0, "search", exact=False)
    stage.offer(chain)
    assert (stage.upper, stage.bound.source, stage.stuck) == (5, "counting", "solver-failure")
    with pytest.raises(AssertionError, match="contradicts the exact bound"):
        Stage(Fraction(1), 0).offer(chain)


@pytest.mark.parametrize(("dtype", "step"), [(np.float64, 1e-13), (np.float32, 1e-6)])
def test_print_options_do_not_change_numbers(dtype, step):
    table = np.array([[1 + 3 * step, 0], [1 + 3 * step, 1 + 4 * step]], dtype=dtype)
    plain = beopt.de_profile(table), beopt.Table(table, table[1]).row_labels
    with np.printoptions(legacy="1.13", precision=2):
        assert (beopt.de_profile(table), beopt.Table(table, table[1]).row_labels) == plain


def test_very_long_numbers_become_text(tmp_path):
    long = Fraction(3**10000, 2 * 3**10000 + 1)
    result = beopt.de_dimension([[1]], long)
    result.save_certificate(tmp_path / "proof.json")
    assert beopt.check_certificate(tmp_path / "proof.json").valid
    mdp = beopt.MDP([[[1]]], [[long]], 1)
    missed = beopt.assumptions(mdp, beopt.FiniteClass([[[[0]]]]))
    for shown in (result, beopt.de_profile([[long]]), missed):
        assert "≈0.5" in repr(shown)
        assert "0.5" in str(shown)
        assert len(json.dumps(shown.to_dict())) > 9_000
    with pytest.raises(beopt.InputError, match="seed is too large"):
        beopt.golf(mdp, beopt.TabularClass.for_mdp(mdp), 1, seed=10**5000)
