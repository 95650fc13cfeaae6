"""A user's own sequences, against every choice of witnesses."""

import itertools
import json
from fractions import Fraction

import numpy as np
import pytest
from conventions import drawn, every_convention, valid

import beopt


def has_witnesses(table, columns, eps, options):
    choices = itertools.product(table, repeat=len(columns))
    return any(valid([[g[j] for j in columns] for g in rows], eps, **options) for rows in choices)


@every_convention
def test_the_verdict_and_the_position_agree_with_brute_force(options):
    verdicts = set()
    for seed in range(40):
        table, eps = drawn(seed, most=4)
        best = beopt.de_dimension(table, eps, **options)
        assert beopt.check_sequence(table, best.sequence, eps, witnesses=best.witnesses, **options)
        columns = np.random.default_rng(seed).permutation(len(table[0]))[:3].tolist()
        check = beopt.check_sequence(table, columns, eps, **options)
        good = [
            n for n in range(len(columns) + 1) if has_witnesses(table, columns[:n], eps, options)
        ]
        assert check.position == (None if good[-1] == len(columns) else good[-1])
        assert bool(check) == (check.position is None) == (check.excess is None)
        values = [[table[g][j] for j in columns] for g in check.witnesses]
        assert len(values) == good[-1]
        assert valid(values, eps, **options)
        verdicts.add(check.position)
    assert {None, 0, 1} <= verdicts


def test_a_late_element_may_need_another_witness_for_an_early_one():
    table = [[2, 0], [5, 0], [3, 4]]
    assert beopt.check_sequence(table, [0], 1, witnesses=[0])
    assert not beopt.check_sequence(table, [0, 1], 1, witnesses=[0, 2])
    assert beopt.check_sequence(table, [0, 1], 1).witnesses == (1, 2)


def test_a_failure_gives_its_numbers():
    table = beopt.Table([[3, 0], [4, 5]], ["f", "g"], ["x", "y"])
    check = beopt.check_sequence(table, ["x", "y"], 1, witnesses=["f", "g"])
    assert (check.position, check.nearest, check.value, check.load) == (1, 1, 5, 16)
    assert check.excess == 4**2 - 3**2
    assert "at least 16 and below 9: it misses by 7" in str(check)
    assert json.loads(json.dumps(check.to_dict()))["excess"] == "7"
    assert "occurs earlier" in beopt.check_sequence(table, [0] * 9, 1).message
    assert beopt.check_sequence(table, [], 1)
    assert beopt.check_sequence(table, [0], 5).excess == 5**2 - 4**2


@pytest.mark.parametrize("family", ["greedy", "dirac", "reachable", "policies"])
@pytest.mark.parametrize("kind", ["q", "v"])
def test_the_labels_of_a_result_are_those_of_its_table(family, kind):
    problem = beopt.load("random:kind=product,states=2,actions=2,horizon=2,count=2,seed=1")
    arguments = problem.mdp, problem.functions
    result = beopt.be_dimension(*arguments, Fraction(1, 20), family, kind)
    table = beopt.bellman_table(*arguments, result.step, family, kind)
    assert result.value == beopt.de_dimension(table, result.eps).value > 0
    labels = result.sequence_labels
    assert beopt.check_sequence(table, labels, result.eps, witnesses=result.witness_labels)


@pytest.mark.parametrize(
    ("sequence", "witnesses", "message"),
    [
        ([0, 2], None, r"sequence\[1\] is 2, out of range"),
        (["z"], None, "no column has the label"),
        ("01", None, "expected a list of columns"),
        ({0, 1}, None, "a set has no order"),
        ([0, 1], [0], "one for each of the 2 elements"),
    ],
)
def test_bad_input_is_named(sequence, witnesses, message):
    with pytest.raises(beopt.InputError, match=message):
        beopt.check_sequence([[1, 0]], sequence, "1/2", witnesses=witnesses)


def test_the_command_takes_labels_and_indices(cli, write):
    path = write("t.csv", "name,x,y\nf,3,0\ng,4,5\n")
    assert cli("sequence", path, "y", "0", "--eps=1", "--json").json["witnesses"] == [1, 0]
    failed = cli("sequence", path, "x", "y", "--eps=1", "--witness=f", "--witness=g")
    assert failed.code == 1
    assert "misses by 7" in failed.out
    model = "sequence", "common-scale", "(s0, a0)", "1", "2", "--family=dirac"
    assert [cli(*model, f"--scale={scale}").code for scale in ("each", "common")] == [0, 1]
