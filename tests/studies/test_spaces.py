"""A space lists exactly the instances that its definition names."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import sympy

import beopt
from beopt import spaces
from beopt._studies.conjectures.space import Walk


def frozen(array):
    return np.shape(array), tuple(np.ravel(array))


def all_tables(rows, columns, values):
    for shape in itertools.product(range(1, rows + 1), range(1, columns + 1)):
        for cells in itertools.product(values, repeat=shape[0] * shape[1]):
            yield np.array(cells, dtype=object).reshape(shape)


def unordered(table):
    table = np.array(table, dtype=object)
    return min(
        frozen(table[list(rows)][:, list(columns)])
        for rows in itertools.permutations(range(table.shape[0]))
        for columns in itertools.permutations(range(table.shape[1]))
    )


def content(problem, states=None, members=None):
    mdp, q = problem.mdp, problem.functions.q
    s = list(states or range(mdp.shape[1]))
    parts = mdp.start[s], mdp.transitions[:-1, s][..., s], mdp.rewards[:, s], q[:, :, s]
    return tuple(map(frozen, (*parts[:3], parts[3][list(members or range(len(q)))])))


@pytest.mark.parametrize("values", [[0, 1, -1], [Fraction(1, 3), Fraction(10**30), 0]])
@pytest.mark.parametrize("rank", [None, 0, 1])
def test_tables_are_listed_once_each_and_smallest_first(values, rank):
    listed = [table.tolist() for table in spaces.tables(2, 2, values, rank)]
    wanted = [t for t in all_tables(2, 2, values) if rank is None or sympy.Matrix(t).rank() <= rank]
    assert sorted(map(frozen, listed)) == sorted(map(frozen, wanted))
    assert list(map(np.size, listed)) == sorted(map(np.size, listed))


def test_skipping_relabellings_keeps_a_table_of_every_kind():
    listed = [t.tolist() for t in spaces.tables(3, 3, [0, 1], up_to_relabelling=True)]
    assert set(map(unordered, listed)) == set(map(unordered, all_tables(3, 3, [0, 1])))
    assert len(listed) < 2**9 / 4


def test_problems_are_listed_once_each():
    space = spaces.problems(2, 1, 2, 1, values=[0], rewards=[0, 1])
    listed = [content(problem) for problem in space]
    laws = 3  # (1, 0), (1/2, 1/2) and (0, 1)
    assert len(listed) == len(set(listed)) == 2 + 2**2 + laws * 2**2 + laws**3 * 2**4


def test_skipping_relabellings_never_reorders_actions():
    def kinds(**options):
        problems = list(spaces.problems(2, 2, 1, 2, values=[0, 1], rewards=[0], **options))
        orders = [
            itertools.product(*(itertools.permutations(range(n)) for n in p.functions.q.shape[::2]))
            for p in problems
        ]
        least = (min(content(p, s, f) for f, s in order) for p, order in zip(problems, orders))
        return set(least), len(problems)

    (every, count), (kept, fewer) = kinds(), kinds(up_to_relabelling=True)
    assert kept == every
    assert fewer < count / 2


@pytest.mark.parametrize("required", [{"realizable": True}, {"complete": True}])
def test_a_required_property_loses_no_problem_that_has_it(required):
    sizes, numbers = (1, 1, 2, 2), {"values": [0, 1, 2], "rewards": [0, 1]}
    (name,) = required

    def having(space):
        holds = (getattr(beopt.assumptions(p.mdp, p.functions), name) for p in space)
        return {content(p) for p, has in zip(space, holds) if has}

    narrowed = spaces.problems(*sizes, **required, **numbers)
    assert having(spaces.problems(*sizes, **numbers)) <= having(narrowed)
    assert having(narrowed) == set(map(content, narrowed))


@pytest.mark.parametrize("realizable", [False, True])
def test_random_and_local_moves_keep_a_class_complete(realizable):
    walk = Walk(spaces.problems(horizon=3, realizable=realizable, complete=True))
    rng = np.random.default_rng(0)
    code = walk.drawn((3, 2, 2, 3), rng)
    for _ in range(25):
        problem = walk.build(code := walk.neighbour(code, rng))
        found = beopt.assumptions(problem.mdp, problem.functions)
        assert found.complete
        assert found.realizable or not realizable


def test_random_tables_of_low_rank_are_not_mere_copies():
    walk, rng = Walk(spaces.tables(5, 5, range(-2, 3), rank=2)), np.random.default_rng(0)
    tables = [walk.build(walk.drawn((5, 5), rng)).tolist() for _ in range(30)]
    assert max(np.linalg.matrix_rank(np.array(table, float)) for table in tables) == 2
    assert max(len(set(map(tuple, table))) for table in tables) >= 4


def test_a_rank_bounds_the_problems_of_a_space():
    def ranks(rank):
        space = spaces.problems(1, 2, 1, 2, values=[0, 1], rewards=[0], rank=rank)
        return sorted(beopt.bellman_rank(p.mdp, p.functions).value for p in space)

    assert ranks(1) == [rank for rank in ranks(None) if rank <= 1] != ranks(None)


@pytest.mark.parametrize(
    ("make", "options", "cause"),
    [
        (spaces.tables, {"rows": 0}, "rows"),
        (spaces.tables, {"values": []}, "values is empty"),
        (spaces.tables, {"values": [0, "x"]}, r"values\[1\]"),
        (spaces.tables, {"rows": 100, "columns": 100}, "rows × columns"),
        (spaces.tables, {"rank": -1}, "rank"),
        (spaces.problems, {"complete": "yes"}, "complete must be true or false"),
        (spaces.problems, {"denominator": 0}, "denominator"),
    ],
)
def test_a_bad_space_is_refused(make, options, cause):
    with pytest.raises(beopt.InputError, match=cause):
        make(**options)
