import itertools
from fractions import Fraction

import highspy
import numpy as np
import pytest
import reference
from hypothesis import given, settings

import beopt
from beopt import testing
from beopt._measures.dimension import listed

VARIANTS = list(itertools.product(("greedy", "dirac"), ("q", "v")))


@pytest.mark.parametrize(("family", "kind"), VARIANTS)
@given(testing.problems(max_horizon=3), testing.scales())
def test_be_dimension_agrees_with_brute_force(family, kind, problem, eps):
    mdp, functions = problem.mdp, problem.functions
    expected = [
        reference.dimension(reference.bellman_table(mdp, functions, h, family, kind), eps)
        for h in range(mdp.shape[0])
    ]
    by_step = beopt.be_dimension(mdp, functions, eps, family, kind, by_step=True)
    assert [step.value for step in by_step.steps] == expected
    assert beopt.be_dimension(mdp, functions, eps, family, kind).value == max(expected)


@settings(max_examples=25)
@given(testing.problems(), testing.scales())
def test_both_methods_give_the_same_be_dimension(problem, eps):
    for variant in VARIANTS:
        arguments = problem.mdp, problem.functions, eps, *variant
        assert beopt.be_dimension(*arguments, "milp").value == beopt.be_dimension(*arguments).value


@given(testing.tables(max_rows=4), testing.scales())
def test_eluder_dimension_uses_every_difference(values, eps):
    differences = [np.subtract(f, g) for f in values for g in values]
    expected = reference.dimension(differences, eps)
    assert beopt.eluder_dimension(values, eps).value == expected
    functions = beopt.FiniteClass(np.array(values)[:, None, None])
    assert beopt.eluder_dimension(functions, eps).value == expected


@pytest.mark.parametrize(("family", "kind"), VARIANTS)
def test_frozen_lake_step_by_step(family, kind):
    (case,) = reference.cases("lakes")
    problem = beopt.load("frozen-lake")
    result = beopt.be_dimension(
        problem.mdp, problem.functions, case["eps"], family, kind, by_step=True
    )
    assert [step.value for step in result.steps] == case[f"{family}-{kind}"]
    assert result.proof == "exact"


def test_the_evidence_is_in_the_users_names():
    problem = beopt.load("frozen-lake")
    result = beopt.be_dimension(problem.mdp, problem.functions, "1/100", "dirac")
    (s, a), member = result.sequence[0], result.witnesses[0]
    names = problem.mdp.state_names[s], problem.mdp.action_names[a]
    assert result.sequence_labels[0] == "({}, {})".format(*names)
    assert result.witness_labels[0] == f"map{member}"
    residual = problem.mdp.residuals(problem.functions.q[member])
    assert result.evidence[0][0] == residual[result.step, s, a]


@pytest.mark.parametrize("limit", ["MOST_CELLS", "_MOST_LAWS"])
def test_a_truncated_table_still_brackets_the_answer(limit, monkeypatch):
    problem = reference.random_problem("product", 3, states=3, horizon=3, count=4)
    arguments = problem.mdp, problem.functions, "1/20"
    value = beopt.be_dimension(*arguments).value
    monkeypatch.setattr(listed, limit, 2)
    result = beopt.be_dimension(*arguments)
    assert result.lower < value <= result.upper
    assert result.stop == "size-limit"


@pytest.mark.parametrize("suffix", ["lp", "mps"])
def test_the_exported_milp_has_the_dimension_as_its_optimum(suffix, tmp_path):
    rng = np.random.default_rng(0)
    for table in [[[0]], [[13, 0, 13], [0, 13, 13], [5, 12, 13]], *rng.integers(0, 6, (8, 4, 4))]:
        beopt.write_model(beopt.dimension_model(table, 1), path := tmp_path / f"model.{suffix}")
        solver = highspy.Highs()
        solver.silent()
        solver.readModel(str(path))
        solver.run()
        assert solver.getObjectiveValue() == pytest.approx(reference.dimension(table, 1))


@pytest.mark.parametrize("bits", [0, 50, 55, 57, 59, 62, 70])
@pytest.mark.parametrize("kind", ["finite", "product"])
def test_residual_tables_are_exact_on_both_sides_of_64_bits(kind, bits):
    mdp, functions = (p := reference.random_problem(kind, bits, horizon=3)).mdp, p.functions
    for factor in (2**bits, Fraction(1, 2**bits)):
        scaled = beopt.ProductClass([layers * factor for layers in functions.layers])
        for h in range(3):
            found = beopt.bellman_table(mdp, scaled, h, "dirac").tolist()
            expected = reference.bellman_table(mdp, scaled, h, "dirac", "q")
            assert set(map(tuple, found)) == set(map(tuple, expected))
