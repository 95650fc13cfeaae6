import itertools
from fractions import Fraction

import enumeration
import highspy
import numpy as np
import pytest
import reference

import beopt
from beopt._optimism import branching
from beopt._optimism.data import checked_batches
from beopt._optimism.olive import whole_class
from beopt._optimism.relaxation import Relaxation
from beopt._runtime.budget import Budget

CASES = reference.cases("olive-steps")


def arguments(case):
    batches = [reference.transitions(batch) for batch in case["batches"]]
    return reference.case_class(case), batches, case["zeta"]


def methods(functions):
    return ["search"] if getattr(functions, "norm", None) == 2 else ["search", "milp"]


def assert_step(functions, batches, zeta, expected, start=0):
    for method in methods(functions):
        if expected in (None, -np.inf):
            with pytest.raises(beopt.EmptyConfidenceSet):
                beopt.olive_step(functions, batches, zeta, start, method=method)
        else:
            step = beopt.olive_step(functions, batches, zeta, start, method=method)
            assert (step.value, step.upper) == pytest.approx((expected, expected), abs=1e-5)
            assert beopt.olive_membership(functions, batches, zeta, step.q)


@pytest.mark.parametrize("case", CASES)
def test_published_steps(case):
    assert_step(*arguments(case), case["value"])


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_enumeration_of_the_patterns(seed, monkeypatch):
    functions, data, start = enumeration.random_step(seed)
    groups = itertools.groupby(sorted(data), key=lambda row: row[: 3 if row[0] == 0 else 2])
    batches, zeta = [list(rows) for _, rows in groups], [0.031, 0.207, 0.413][seed % 3]
    expected = enumeration.olive_value(functions, batches, zeta, start)
    monkeypatch.setattr(branching, "_BOX_PATIENCE", 1)
    for tighten_at, milp_at in ((1, 10**9), (10**9, 10**9), (1, 1)):
        monkeypatch.setattr(branching, "_FIRST_TIGHTENING", tighten_at)
        monkeypatch.setattr(branching, "_MILP_AFTER", milp_at)
        assert_step(functions, batches, zeta, expected, start)


@pytest.mark.parametrize("seed", range(6))
def test_sums_and_bounds_kept_from_earlier_phases_lose_no_optimum(seed, monkeypatch):
    rng, shape = np.random.default_rng(seed), (3, 3, 2 + seed % 2)
    low = rng.integers(-1, 1, shape) / 4
    box = beopt.TabularClass(shape, low, low + rng.integers(6, 9, shape) / 4)
    inside, batches = rng.integers(5, size=shape) / 4, []
    values = [*inside[1:].max(axis=2), np.zeros(3)]
    for h in rng.integers(3, size=18):
        drawn = rng.integers((*shape[1:], 3), size=(3, 3))
        batches.append([(h, s, a, inside[h, s, a] - values[h][t], t) for s, a, t in drawn])
    monkeypatch.setattr(branching, "_FIRST_TIGHTENING", 1)
    monkeypatch.setattr(branching, "_BOX_PATIENCE", 1)
    zeta, kept = Fraction(1, 50), []
    survivors = whole_class(box, {0: Fraction(1)}, None, zeta**2)
    for batch in checked_batches(batches, shape):
        survivors.eliminate(batch, zeta**2)
        kept.append(survivors.optimum(Budget()).upper)
    monkeypatch.undo()
    monkeypatch.setattr(Relaxation, "is_box", False)
    cold = [beopt.olive_step(box, batches[:count], zeta).value for count in (12, 15, 18)]
    assert kept[11::3] == pytest.approx(cold, abs=2e-6)


@pytest.mark.parametrize("suffix", ["lp", "mps"])
def test_the_exported_milp_has_the_same_optimum(suffix, tmp_path):
    for case in CASES:
        if "milp" in methods(reference.case_class(case)):
            beopt.write_model(beopt.olive_model(*arguments(case)), path := tmp_path / f"m.{suffix}")
            solver = highspy.Highs()
            solver.silent()
            solver.readModel(str(path))
            solver.run()
            if case["value"] is None:
                assert solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible
            else:
                assert solver.getObjectiveValue() == pytest.approx(case["value"], abs=1e-4)


BOX = beopt.TabularClass((1, 1, 3), 0, 1)
GRID = beopt.FiniteClass(np.reshape(list(itertools.product([0, 0.5, 1], repeat=3)), (-1, 1, 1, 3)))
BALL = beopt.LinearClass(np.eye(3)[None], 2, horizon=1)


def pulls(*rewards):
    return [[(0, 0, action, reward, 0)] for action, reward in rewards]


@pytest.mark.parametrize("functions", [BOX, GRID, BALL], ids=lambda f: f.kind)
class TestSurvival:
    def test_a_survivor_plays_the_policy(self, functions):
        batches = pulls((0, 0.5), (1, 1))
        found = beopt.olive_survivor(functions, batches, 0.1, policy=[[1]])
        assert found.q.argmax() == 1
        assert beopt.olive_membership(functions, batches, 0.1, found.q)

    def test_the_phases_that_rule_a_pattern_out_are_irreducible(self, functions):
        batches = pulls((0, 0.5), (2, 0), (1, 1))
        found = beopt.olive_survivor(functions, batches, 0.1, pattern=[[0]])
        assert (found.survives, found.phases) == (False, (0, 2))

    def test_contradicting_phases_rule_everything_out(self, functions):
        assert beopt.olive_survivor(functions, pulls((1, 1), (0, 0), (0, 1)), 0.1).phases == (1, 2)

    def test_a_tie_suits_a_pattern_but_not_a_policy(self, functions):
        batches = pulls((0, 0.5), (1, 0.5))
        assert beopt.olive_survivor(functions, batches, 0, pattern=[[1]])
        assert not beopt.olive_survivor(functions, batches, 0, policy=[[1]])

    def test_one_function_is_told_which_phase_removes_it(self, functions):
        found = beopt.olive_membership(functions, pulls((0, 0.4), (1, 1)), 0.1, [[[0.5, 0.5, 0]]])
        assert (found.in_class, found.violated) == (True, (1,))
        assert found.excess == pytest.approx([0.1, -0.5])


@pytest.mark.parametrize(
    ("batches", "zeta", "message"),
    [
        ([[(0, 0, 0, 0, 0), (1, 0, 0, 0, 0)]], 1, r"batches\[0\] mixes steps 0 and 1"),
        ([[(0, 0, 0, 0, 0)], []], 1, r"batches\[1\] is empty"),
        ([[(0, 0, 5, 0, 0)]], 1, r"batches\[0\]\[0\]: the action is 5"),
        ([], -0.1, "zeta must not be negative"),
    ],
)
def test_bad_batches_get_clear_errors(batches, zeta, message):
    with pytest.raises(beopt.InputError, match=message):
        beopt.olive_step(beopt.TabularClass((2, 1, 1), 0, 1), batches, zeta)


@pytest.mark.parametrize("size", [10**10, 10**13, Fraction(1, 10**10)])
def test_the_units_of_the_features_do_not_fool_the_milp(size):
    functions = beopt.LinearClass([[[Fraction(1) / size]]], size, "inf", horizon=1)
    step = beopt.olive_step(functions, [[(0, 0, 0, 0.5, 0)]], 0.1, method="milp")
    assert step.value - 1e-6 <= 0.6 <= step.upper + 1e-6
    assert step.stop is None or size > 10**12  # HiGHS cannot hold smaller coefficients
