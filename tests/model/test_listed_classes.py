from fractions import Fraction

import numpy as np
import pytest
import reference

import beopt
from beopt import FiniteClass
from beopt._model import closure
from beopt._model.classes.structure import structure

SHAPE = (2, 2, 3)


def constants(*values, names=None):
    return FiniteClass([[[[value]]] for value in values], names=names)


def test_a_formula_is_tabulated_exactly_and_named_by_its_parameters():
    def formula(theta, h, s, a):
        return theta[0] * (100 * h + 10 * s + a) + theta[1]

    functions = FiniteClass.from_formula(formula, iter([(1, 0), (Fraction(1, 3), 0.5)]), SHAPE)
    assert functions.names == ("(1, 0)", "(1/3, 0.5)")
    assert (functions[0][1, 0, 2], functions[1][0, 0, 0]) == (102, Fraction(1, 2))
    rows = FiniteClass.from_formula(formula, np.array([[1.5, 2], [0, 0.1]]), SHAPE)
    assert rows.names == ("(1.5, 2.0)", "(0.0, 0.1)")


def test_a_dictionary_is_the_grid_of_its_values():
    grid = {"x": [1, 2], "y": [10, 20]}
    functions = FiniteClass.from_formula(lambda t, h, s, a: t["x"] + t["y"], grid, (1, 1, 1))
    assert functions.q.ravel().tolist() == [11, 21, 12, 22]
    assert functions["x=2, y=10"].item() == 12


def test_an_error_in_the_formula_keeps_its_type_and_says_where():
    with pytest.raises(ZeroDivisionError) as caught:
        FiniteClass.from_formula(lambda t, h, s, a: 1 / (t - a), [5, 2], SHAPE)
    assert caught.value.__notes__ == ["in formula(2, h=0, s=0, a=2)"]


def test_indexing_gives_members_and_smaller_classes():
    functions = constants(4, 5, 6, names=["a", "b", "c"])
    assert [functions[key].item() for key in (0, -1, np.int64(1), "c")] == [4, 6, 5, 6]
    assert functions[::2] == functions[[0, "c"]] == constants(4, 6, names=["a", "c"])
    assert [f.item() for f in functions] == [4, 5, 6]
    assert [[[5]]] in functions
    assert [[[7]]] not in functions
    with pytest.raises(IndexError, match=r"0\.\.2"):
        functions[3]


def test_a_union_has_each_function_once_and_keeps_the_names_apart():
    assert constants(1, 2) | constants(2, 3, 3) == constants(1, 2, 3)
    first, second = constants(1, 2, names=["a", "b"]), constants(3, 2, names=["a", "c"])
    assert first | second == constants(1, 2, 3, names=["a", "b", "a′"])
    assert (first | constants(9)).names == ("a", "b", "f2")


def test_derived_classes_remember_their_floats():
    rough = constants(np.float32(0.0007182818))
    mdp = beopt.MDP([[[1]]], [[0]], 1)
    derived = rough[:1], constants(1) | rough, beopt.bellman_closure(mdp, rough)
    assert {structure(functions).precision for functions in derived} == {"float32"}


@pytest.mark.parametrize("kind", ["finite", "product"])
@pytest.mark.parametrize("seed", range(5))
def test_the_closure_is_the_least_complete_product(kind, seed):
    problem = reference.random_problem(kind, seed, horizon=3)
    mdp, given = problem.mdp, problem.functions
    sets = [{tuple(layer.flat) for layer in step} for step in given.layers] + [{(0,) * 4}]
    for _ in range(3):  # add backups until nothing changes
        for h in range(3):
            values = (np.reshape(layer, (2, 2)).max(axis=1) for layer in sets[h + 1])
            sets[h] |= {tuple((mdp.rewards[h] + mdp.transitions[h].dot(v)).flat) for v in values}
    closed = beopt.bellman_closure(mdp, given)
    assert [sorted(tuple(x.flat) for x in step) for step in closed.layers] == list(
        map(sorted, sets[:3])
    )
    found = beopt.assumptions(mdp, closed)
    assert found.complete
    assert found.realizable
    assert beopt.bellman_closure(mdp, closed) == closed


@pytest.mark.parametrize("limit", [(closure, "_MOST_BYTES"), (closure.limits, "ENTRIES")])
def test_a_closure_that_is_too_large_is_refused(limit, monkeypatch):
    problem = reference.random_problem("finite", 0, horizon=8, count=6)
    monkeypatch.setattr(*limit, 500)
    with pytest.raises(beopt.InputError, match="closure is too large: at step"):
        beopt.bellman_closure(problem.mdp, problem.functions)


ONE_STEP = beopt.MDP([[[1]]], [[0]], 1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: FiniteClass.from_formula(3, [1], SHAPE), "expected a function"),
        (lambda: FiniteClass.from_formula(max, [], SHAPE), "empty"),
        (lambda: FiniteClass.from_formula(max, [1, 1], SHAPE), "parameters: '1' occurs twice"),
        (lambda: FiniteClass.from_formula(max, {"x": 1}, SHAPE), r"parameters\['x'\]"),
        (lambda: FiniteClass.from_formula(max, dict.fromkeys("abcd", range(99)), SHAPE), "limit"),
        (lambda: FiniteClass.from_formula(lambda *_: None, [1], SHAPE), r"formula\(1, h=0"),
        (lambda: FiniteClass.from_formula(lambda *_: [1, 2], [1], SHAPE), r"formula\(1, h=0"),
        (lambda: FiniteClass.from_formula(lambda t, *x: np.nan if x[2] else 0, [1], SHAPE), "a=1"),
        (lambda: constants(1, names=["left"])["lift"], "did you mean 'left'"),
        (lambda: constants(1)[0.0], "must be an integer"),
        (lambda: constants(1)[1:], "empty"),
        (lambda: constants(1) | FiniteClass([[[[1, 2]]]]), "one shape"),
        (lambda: constants(1) | beopt.TabularClass((1, 1, 1), 0, 1), "two finite classes"),
        (lambda: beopt.ProductClass([[[[1]]]] * 2)[0], "one index for each of the 2 steps"),
        (lambda: beopt.bellman_closure(ONE_STEP, beopt.TabularClass((1, 1, 1), 0, 1)), "tabular"),
        (lambda: beopt.TabularClass((1, 1, 2), [[0, 2]], 1), "step 0, state 0, action 1"),
        (lambda: beopt.TabularClass((1, 1, 2), [[0], [2]], 3), r"low must be.*got shape \(2, 1\)"),
    ],
)
def test_bad_input_names_the_cause(build, message):
    with pytest.raises(beopt.InputError, match=message):
        build()
