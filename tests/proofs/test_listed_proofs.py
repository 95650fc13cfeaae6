"""The writers reach exactly the dimension that brute force gives, and the checker agrees."""

from fractions import Fraction

import certifying
import numpy as np
import pytest
import reference
from certifying import for_problem, for_table, proven

import beopt
from beopt._checker import checker
from beopt._proofs import backward, forward
from beopt._proofs.refutation import Refutation


def checked_bound(document):
    verdict = checker.check(proven(document))
    assert verdict.upper is not None, verdict.message
    return verdict.upper


@pytest.mark.parametrize("convention", certifying.CONVENTIONS, ids=str)
def test_tables_in_every_convention(convention):
    rng = np.random.default_rng(0)
    for i in range(40):
        question, base = [("de", None), ("eluder", [None, 0, "any"][i % 3])][i % 4 == 0]
        table = certifying.random_table(rng, 6 if question == "de" else 4)
        document = for_table(table, ["1/4", "1/3"][i % 2], question, base=base, **convention)
        assert checked_bound(document) == certifying.table_dimension(document), document


@pytest.mark.parametrize(
    ("strategy", "key"),
    [(forward.forward, forward.forward_key), (backward.backward, backward.backward_key)],
)
def test_each_direction_alone_decides_a_length(strategy, key):
    rng = np.random.default_rng(1)
    for _ in range(60):
        rows = certifying.random_table(rng, 7)
        truth = certifying.dimension(rows, "1/4")
        for length in range(max(1, truth), truth + 2):
            table = checker.Table(checker.Claim(for_table(rows, "1/4")), 0, None)
            attempt = Refutation(table, table.root(length), strategy, key)
            attempt.advance(10**6)
            assert (attempt.solved, attempt.done) == (length == truth, length > truth), rows
            if attempt.done:
                checker.replay(table.root(length), attempt.steps(), table.apply)


@pytest.mark.parametrize("family", ["greedy", "dirac", "reachable", "policies", "custom"])
@pytest.mark.parametrize("kind", ["finite", "product"])
def test_listed_classes_in_every_family_and_type(kind, family):
    rng = np.random.default_rng(0)
    for seed, form in zip(range(6), "qv" * 3):
        problem = reference.random_problem(kind, seed, count=3, realizable=False)
        weights = rng.integers(1, 9, (2, 4, 2, 2)) ** 3 * Fraction(1)
        laws = weights / weights.sum(axis=(2, 3), keepdims=True)
        own = beopt.Distributions(laws) if family == "custom" else None
        document = for_problem(problem, "1/10", family, form, own)
        truth = certifying.bellman_dimension(problem, "1/10", family, form, laws)
        assert checked_bound(document) == truth


def test_equal_steps_share_one_proof():
    layer = [[[2, 1, 1, 1, 1, 1]], [[1, 2, 1, 1, 1, 1]], [[0, 0, 0, 0, 0, 0]], [[1, 1, 1, 2, 2, 2]]]
    functions = beopt.ProductClass([layer] * 5)
    document = proven(certifying.for_class(functions, "1/2"))
    rules = [case["rule"] for case in document["upper_proof"]["cases"]]
    assert rules == ["table"] + ["same"] * 4
    assert checker.check(document).upper == beopt.eluder_dimension(functions, "1/2").value


@pytest.mark.parametrize("unit", [Fraction(1, 10**200), Fraction(10**200, 7)])
def test_a_proof_does_not_depend_on_the_units(unit):
    table = np.loadtxt(reference.CASES / "tables" / "dirac-20.csv", int, delimiter=",")
    document = proven(for_table((table.astype(object) * unit).tolist(), 50 * unit), aim=10)
    assert checker.check(document).upper == 10


@pytest.mark.parametrize("case", reference.cases("tables")[:4], ids=lambda case: case["file"])
def test_the_published_tables_of_20_rows(case):
    table = np.loadtxt(reference.CASES / case["file"], int, delimiter=",").tolist()
    document = proven(for_table(table, case["eps"]), aim=case["dimension"])
    assert checker.check(document).upper == case["dimension"]
