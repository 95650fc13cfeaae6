"""The parts of the convex search, with each rule on and off, against brute force and cvxpy."""

import functools
import itertools
from fractions import Fraction
from typing import NamedTuple

import cvxpy as cp
import hulls
import kinds
import numpy as np
import pytest

import beopt
from beopt._exact.pacing import OutOfTime
from beopt._measures.dimension import continuous
from beopt._model.classes.structure import structure
from beopt._model.families import family_laws
from beopt._runtime.budget import Budget
from beopt._sequences.convex import beam, dolls, exhaustive, oracle, stage, tester, volume
from beopt._sequences.convex.compiled import state
from beopt._sequences.convex.compiled.state import ALL_RULES, Rule
from beopt._sequences.convex.question import ConvexQuestion
from beopt._sequences.convex.window import Window

RULE_SETS = [ALL_RULES, Rule(0), *Rule, *(ALL_RULES & ~rule for rule in Rule)]
ONE = Fraction(1)
BALLS = [("ball", seed) for seed in range(4)]
CASES = BALLS + [
    (kind, seed)
    for seed, kind in enumerate(
        ["box by pair", "aggregated", "cube", "1-norm", "polytope", "monotone"]
    )
]
every_case = pytest.mark.parametrize("name", CASES, ids=str)


class Case(NamedTuple):
    question: ConvexQuestion
    dimension: int  # at ε′ = ε, by brute force


def ball_dimension(points, eps):
    """Of the differences of the unit ball, by trying every set, and a grid of Lagrange duals."""

    def independent(j, used):
        gram = points[list(used)].T @ points[list(used)] / eps**2
        shares = 1 / (1 + np.exp(np.linspace(-14, 14, 600)))[:, None]
        stretch, axes = np.linalg.eigh(gram)
        duals = (points[j] @ axes) ** 2 / (shares * stretch + (1 - shares) / 4)
        return duals.sum(axis=1).min() > eps**2

    sets, length = {frozenset()}, -1
    while sets:
        pairs = itertools.product(sets, range(len(points)))
        sets = {used | {j} for used, j in pairs if j not in used and independent(j, used)}
        length += 1
    return length


def random_laws(rng, count):
    weights = rng.integers(1, 10, (count, 4)) * (rng.random((count, 4)) < 0.7) + np.eye(count, 4)
    weights[:, 0] += ~weights.any(axis=1)
    return kinds.exact(weights.astype(int)) / weights.astype(int).sum(axis=1, keepdims=True)


def bellman_question(problem, laws, eps, h=0):
    inner = structure(problem.functions)
    family = beopt.Distributions([laws.reshape(-1, 2, 2)] * 2)
    source = functools.partial(family_laws, problem.mdp, inner, family)
    return continuous.bellman_question(problem.mdp, inner, h, eps, source, 100, Budget())


@functools.cache
def case(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "ball":
        points, eps = rng.normal(size=(10, 2 + seed % 2)), Fraction(701, 997)
        points *= rng.uniform(0.4, 0.7, (10, 1)) / np.linalg.norm(points, axis=1, keepdims=True)
        inner = structure(beopt.LinearClass(points[None], 1, horizon=1))
        question = continuous.eluder_question(inner, 0, eps, 100, Budget())
        return Case(question, ball_dimension(points, float(eps)))
    problem, laws, eps = kinds.case(kind, seed), random_laws(rng, 8), Fraction(701, 997)
    pieces = hulls.residual_pieces(problem.mdp, problem.corners, 0)
    return Case(bellman_question(problem, laws, eps), hulls.dimension_at(pieces, laws, float(eps)))


def step_of(question, rules=ALL_RULES, threads=1, method="search"):
    options = stage.Options(method, threads, True, 1)
    step = stage._Step(question, options, tester.Crew(threads, rules), Budget())
    step.oracle.find_pieces()
    return step


def compiled_test(question, rules=ALL_RULES, threads=1):
    return step_of(question, rules, threads).tester(Window(ONE, ONE))


def by_dolls(test):
    """The upper bounds on the way, and the last set found."""
    search = dolls.Dolls(test, len(test.space.points), Budget())
    uppers, best = [search.upper], []
    while search.unsolved:
        best = search.advance(Budget()) or best
        uppers.append(search.upper)
    return uppers, best


def by_beam(test, width, floor=0):
    bound = volume.best_volume_bound(test.space.points, Budget())
    search = beam.Beam(test, width, bound.ridge, bound.terms, bound, floor)
    search.run(Budget())
    return search


def test_the_cases_need_a_search():
    assert all(2 <= case(*c).dimension < len(case(*c).question.lifted) for c in CASES)


@every_case
def test_dolls_find_the_largest_set_under_any_rules(name):
    question, dimension = case(*name)
    for rules in RULE_SETS:
        uppers, best = by_dolls(test := compiled_test(question, rules))
        assert len(best) == uppers[-1] == dimension, rules
        assert uppers == sorted(uppers, reverse=True)
        assert sorted(test.order(best, Budget())) == sorted(best)


@every_case
def test_dolls_can_be_paused_and_shared_between_threads(name, monkeypatch):
    question, dimension = case(*name)
    for module in (dolls, tester):
        monkeypatch.setattr(module, "SLICE", 2_000)
    monkeypatch.setattr(dolls, "_MEMORY_WORDS", 8)  # so that sets collide in the memory
    assert by_dolls(compiled_test(question, threads=3))[0][-1] == dimension


@every_case
def test_a_beam_of_any_width_brackets_the_dimension(name):
    question, dimension = case(*name)
    for rules in (ALL_RULES, Rule(0), Rule.DOMINANCE):
        test = compiled_test(question, rules)
        for width, floor in itertools.product((1, 5), (0, dimension - 1)):
            search = by_beam(test, width, floor)
            assert len(search.best) <= dimension <= search.upper
        for floor in (0, dimension - 1):
            search = by_beam(test, 1_000, floor)
            assert len(search.best) == search.upper == dimension


@every_case
def test_every_order_keeps_to_the_volume_bound(name):
    question, dimension = case(*name)
    test = compiled_test(question)
    points = test.space.points
    chosen = points[list(by_beam(test, 1_000).best)]
    for ridge, mixed in itertools.product(volume.RIDGES, (False, True)):
        bound = volume.volume_bound(points, ridge, mixed, 10, Budget())
        assert dimension <= bound.length()
        grams = np.cumsum(chosen[:, :, None] * chosen[:, None] / ridge, axis=0)
        volumes = np.linalg.slogdet(grams + np.eye(points.shape[1]))[1]
        assert (np.diff(volumes, prepend=0) > volume.least_gain(ridge)).all()


@pytest.mark.parametrize("seed", range(5))
def test_dolls_and_beams_agree_beyond_the_reach_of_a_brute_force(seed):
    points = np.random.default_rng(seed).integers(-60, 61, (16, 2 + seed % 2)) / 100
    inner = structure(beopt.LinearClass(points[None], 1, horizon=1))
    question = continuous.eluder_question(inner, 0, Fraction(1, 5), 100, Budget())
    (dimension,) = {by_dolls(compiled_test(question, rules))[0][-1] for rules in RULE_SETS}
    for rules in (ALL_RULES, ALL_RULES & ~Rule.DOMINANCE):
        search = by_beam(compiled_test(question, rules, threads=2), 20_000, dimension - 1)
        assert len(search.best) == search.upper == dimension


@pytest.mark.parametrize("kind", [*kinds.HULLS, "2-norm"])
@pytest.mark.parametrize("high", [1, 3])
def test_the_compiled_test_agrees_with_cvxpy(kind, high):
    """In a window of scales too. Neither side may leave the work to the other."""
    rng = np.random.default_rng(high)
    question = bellman_question(kinds.case(kind, high), random_laws(rng, 9), Fraction(201, 997))
    test = step_of(question).tester(Window(ONE, Fraction(high)))
    reference = step_of(question, method="cvxpy").oracle
    for size in range(min(len(question.lifted), 7)):
        *earlier, column = rng.permutation(len(question.lifted))[: size + 1].tolist()
        chosen = test.space.points[earlier]
        batch = state.Batch((chosen.T @ chosen)[None], np.array([[0, column, state.UNSURE]]))
        scratch = state.new_scratch(test.space)
        test.slice([tester.Job(state.TEST, test.space, scratch, batch=batch)], Budget())
        answer = reference.ask(earlier, column, Window(ONE, Fraction(high)), Budget())
        assert answer is None or isinstance(answer, np.ndarray)
        assert batch.queries[0, 2] == (state.DEPENDENT if answer is None else state.INDEPENDENT)


@pytest.mark.parametrize("name", BALLS, ids=str)
def test_the_compiled_test_of_a_ball_agrees_with_its_cone_program(name):
    test, rng = compiled_test(case(*name).question), np.random.default_rng(0)
    points = test.space.points
    for size in range(1, 7):
        *earlier, column = rng.permutation(len(points))[: size + 1]
        chosen, g = points[earlier], cp.Variable(points.shape[1])
        limits = [cp.norm(g) <= 1, cp.norm(chosen @ g) <= 1]
        greatest = cp.Problem(cp.Maximize(points[column] @ g), limits).solve(solver=cp.CLARABEL)
        query = np.array([earlier]), (chosen.T @ chosen)[None], np.array([0]), np.array([column])
        assert test.independent(*query, Budget())[0] == (greatest > 1)


@every_case
def test_beams_alone_close_a_question_with_too_many_points_for_dolls(name, monkeypatch):
    question, dimension = case(*name)
    monkeypatch.setattr(exhaustive, "_MOST_POINTS", 0)
    step, found = step_of(question), []
    search = exhaustive.ExhaustiveSearch(
        step.window, 100, step.tester, lambda _, order: not found.append(len(order))
    )
    while not search.done:
        search.advance(max(found, default=0), Budget())
        assert search.upper >= dimension
    assert max(found) == search.upper == dimension


@pytest.mark.parametrize("kind", kinds.HULLS)
def test_one_scale_gives_what_all_scales_give(kind, monkeypatch):
    """The rule applies to some steps of these problems. The next test covers the others."""
    problem = kinds.case(kind, 2)
    laws = random_laws(np.random.default_rng(2), 6).reshape(-1, 2, 2)
    arguments = problem.mdp, problem.functions, Fraction(301, 997), beopt.Distributions([laws] * 2)
    with_rule = beopt.be_dimension(*arguments, by_step=True)
    monkeypatch.setattr(continuous, "one_scale_suffices", lambda *_: False)
    without = beopt.be_dimension(*arguments, by_step=True)
    assert [step.value for step in with_rule.steps] == [step.value for step in without.steps]


@pytest.mark.parametrize("seed", range(8))
def test_a_class_that_misses_its_targets_is_searched_at_every_scale(seed):
    rng = np.random.default_rng(seed)
    rewards = kinds.exact(rng.integers(2, 30, (2, 2, 2))) / 7
    problem = kinds.case("box by pair", seed)
    mdp = beopt.MDP(problem.mdp.transitions, rewards)
    laws, eps = random_laws(rng, 4), Fraction(101, 997)
    family = beopt.Distributions([laws.reshape(-1, 2, 2)] * 2)
    result = beopt.be_dimension(mdp, problem.functions, eps, family, by_step=True).steps[1]
    pieces = hulls.residual_pieces(mdp, problem.corners, 1)
    found = [hulls.dimension_at(pieces, laws, scale) for scale in np.geomspace(float(eps), 4, 25)]
    assert not continuous.one_scale_suffices(mdp, structure(problem.functions), 1, range(4))
    assert max(found) <= result.value
    assert result.value == found[0] or result.scale_squared > eps**2


def test_directions_that_floats_barely_see_still_count():
    """Each point has a direction of its own, 1e-14 of its length and yet 200 times ε."""
    points = np.column_stack([[ONE] * 150, kinds.exact(np.eye(150, dtype=int)) / 10**14])
    inner = structure(beopt.LinearClass(points[None], 1, horizon=1))
    question = continuous.eluder_question(inner, 0, Fraction(1, 10**16), 200, Budget())
    assert step_of(question).determinant_bound(Budget()) >= 150


@pytest.mark.parametrize("levels", [3, 10_000])
def test_sorting_on_demand_gives_every_score_once_and_in_order(levels):
    scores = np.random.default_rng(0).integers(levels, size=2_000).astype(float)
    ranking = beam._Ranking(scores)
    found = np.concatenate([ranking.part(start, start + 7) for start in range(0, 2_010, 7)])
    assert sorted(found) == list(range(2_000))
    assert (np.diff(scores[found]) >= 0).all()


def test_a_first_pass_that_cannot_be_rechecked_in_time_keeps_a_prefix(monkeypatch):
    chain = oracle.Oracle.chain

    def only_short(self, points, columns):
        if len(columns) > 20:
            raise OutOfTime
        return chain(self, points, columns)

    monkeypatch.setattr(oracle.Oracle, "chain", only_short)
    result = beopt.eluder_dimension(beopt.LinearClass(np.eye(25)[None], 1, horizon=1), 0.5)
    assert (result.lower, result.upper, result.stop) == (16, 25, "time-limit")


@pytest.mark.parametrize("family", ["dirac", "greedy"])
def test_an_exact_tie_is_settled_in_rationals(family):
    mdp, box = beopt.MDP([[[1], [1]]], [[1, 2]], horizon=1), beopt.TabularClass((1, 1, 2), 0, 0)
    assert beopt.be_dimension(mdp, box, "1/2", family).value == 1


def test_the_default_linear_mdp_closes():
    problem = beopt.catalogue.get("linear-mdp")
    assert beopt.be_dimension(problem.mdp, problem.functions, problem.eps).value == 7
