import itertools
from fractions import Fraction

import numpy as np
import pytest
from toy_region import ToyClass, Triangle

import beopt
from beopt import coverability, sec
from beopt._measures.sec import coefficient


def drawn_mdp(rng, horizon, states, stationary=False):
    weights = rng.integers(0, 3, (1 if stationary else horizon, states, 2, states))
    weights[..., 0] += weights.sum(axis=-1) == 0
    moves = weights.astype(object) * Fraction(1) / weights.sum(axis=-1, keepdims=True)
    start = [Fraction(1, 3), Fraction(2, 3)] + [0] * (states - 2) if rng.integers(2) else 0
    rewards = rng.integers(0, 2, (states, 2)) * Fraction(1, 2)
    if stationary:
        return beopt.MDP(moves[0], rewards, horizon, start)
    return beopt.MDP(moves, [rewards] * horizon, horizon, start)


def drawn_class(rng, kind, shape):
    values = rng.integers(-2, 3, (3, *shape)) * Fraction(1, 2)
    return (
        beopt.FiniteClass(values) if kind == "finite" else beopt.ProductClass(values.swapaxes(0, 1))
    )


def members(functions):
    if functions.kind == "finite":
        return list(functions.q)
    return [np.stack(layers) for layers in itertools.product(*functions.layers)]


def all_policies(mdp):
    horizon, states, actions = mdp.shape
    choices = itertools.product(range(actions), repeat=horizon * states)
    return [np.reshape(choice, (horizon, states)) for choice in choices]


def assert_covers(result, mdp, policies):
    """The value, the distribution that attains it, and the mass of each pair."""
    envelope = np.max([mdp.occupancy(policy) for policy in policies], axis=0)
    assert result.value == envelope.sum(axis=(1, 2)).max() == sum(result.masses)
    assert (result.distribution.sum(axis=(1, 2)) == 1).all()
    assert (envelope <= result.value * result.distribution).all()
    assert [envelope[result.step][pair] for pair in result.pairs] == list(result.masses)


@pytest.mark.parametrize("seed", range(6))
def test_coverability_of_all_policies(seed):
    rng = np.random.default_rng(seed)
    mdp = drawn_mdp(rng, *[(4, 2), (3, 3)][seed % 2], stationary=seed < 3)
    result = coverability(mdp)
    assert_covers(result, mdp, all_policies(mdp))
    assert coverability(mdp, beopt.TabularClass(mdp.shape, 0, 1)).value == result.value
    for pair, mass, plan in zip(result.pairs, result.masses, result.witnesses):
        policy = np.zeros(mdp.shape[:2], dtype=int)
        for h, actions in enumerate(plan):
            policy[h, list(actions)] = list(actions.values())
        assert mdp.occupancy(policy)[result.step][pair] == mass


@pytest.mark.parametrize("kind", ["finite", "product"])
def test_coverability_of_a_listed_class(kind):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        mdp = drawn_mdp(rng, 3, 4, stationary=seed % 2)
        functions = drawn_class(rng, kind, mdp.shape)
        assert_covers(
            coverability(mdp, functions), mdp, map(beopt.greedy_policy, members(functions))
        )


@pytest.mark.parametrize("seed", range(4))
def test_coverability_of_classes_with_features(seed):
    rng = np.random.default_rng(seed)
    mdp, features = drawn_mdp(rng, 3, 3), rng.integers(-1, 2, (3, 2, 2))
    grid = np.array(list(itertools.product(range(-6, 7), repeat=2)))
    triangle = grid[(grid >= [0, -3]).all(axis=1) & (grid.sum(axis=1) <= 3)]
    for functions, thetas in (
        (beopt.LinearClass(features, 1, horizon=3), grid),
        (ToyClass(features, [Triangle([0, -3], 6)] * 3), triangle),
    ):
        patterns = np.unique((features @ thetas.T).argmax(axis=1).T, axis=0)
        policies = map(np.array, itertools.product(patterns, repeat=3))
        assert_covers(coverability(mdp, functions), mdp, policies)


def test_coverability_of_other_families():
    mdp = beopt.catalogue.get("riverswim", states=4, horizon=2).mdp
    left, right = np.zeros((2, 4), dtype=int), np.ones((2, 4), dtype=int)
    own = beopt.Distributions.from_policies(mdp, [left, right])
    values = [coverability(mdp, family=family).value for family in ("dirac", "reachable", own)]
    assert values == [8, 4, 2]
    assert coverability(mdp, beopt.TabularClass(mdp.shape, 1, 1)).value == 1
    with pytest.raises(beopt.InputError, match="give functions"):
        coverability(mdp, family="greedy")


def sec_by_definition(mdp, functions, rounds, family, kind):
    best, everyone = 0, members(functions)
    for h in range(mdp.shape[0]):
        residuals = np.array([mdp.residuals(q)[h] for q in everyone])
        laws = np.array([mdp.occupancy(beopt.greedy_policy(q))[h] for q in everyone])
        if kind == "v":
            greedy = np.array([q[h].argmax(axis=1) for q in everyone])[..., None]
            residuals, laws = np.take_along_axis(residuals, greedy, 2), laws.sum(axis=2)
        residuals, laws = (
            np.array(list({tuple(x.flat) for x in side})) for side in (residuals, laws)
        )
        if family == "dirac":
            laws = np.eye(laws.shape[1], dtype=int)
        tops, costs = residuals.dot(laws.T) ** 2, (residuals**2).dot(laws.T)

        def value(left, loads, tops=tops, costs=costs):
            gains = (tops / np.maximum(Fraction(1), loads)[:, None]).max(axis=0)
            return max(
                g + (value(left - 1, loads + c) if left > 1 else 0) for g, c in zip(gains, costs.T)
            )

        best = max(best, value(rounds, 0 * costs[:, 0]))
    return best


@pytest.mark.parametrize("kind", ["q", "v"])
@pytest.mark.parametrize("family", ["greedy", "dirac"])
def test_sec_agrees_with_the_definition(family, kind):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        mdp = drawn_mdp(rng, 2, 2)
        functions = drawn_class(rng, ["finite", "product"][seed % 2], mdp.shape)
        rounds = int(rng.integers(1, 5 if seed % 2 else 6))
        result = sec(mdp, functions, rounds, family, kind=kind)
        assert result.value == sec_by_definition(mdp, functions, rounds, family, kind)
        assert sum(result.terms) == result.value


def bandit(rows):
    rows = np.array(rows, dtype=object)
    mdp = beopt.MDP(np.ones((1, rows.shape[1], 1), dtype=int), [[0] * rows.shape[1]], 1)
    return mdp, beopt.FiniteClass(rows[:, None, None])


@pytest.mark.parametrize("size", [Fraction(1, 10**90), Fraction(1, 10**9), 1, 10**9, 10**90])
def test_sec_tells_apart_what_floats_cannot(size):
    rows = np.array([[2, 1, 0], [1, 2, 1], [0, 1, 2 + Fraction(1, 10**30)]]) * size
    assert sec(*bandit(rows), 4, "dirac").value == sec_by_definition(*bandit(rows), 4, "dirac", "q")


def test_sec_in_closed_form():
    assert sec(*bandit([[1]]), 200).value == 1 + sum(Fraction(1, t) for t in range(1, 200))
    assert sec(*bandit(np.eye(30, dtype=int)), 70, "dirac").value == 60 + Fraction(10, 2)
    assert sec(*bandit([[0, 0]]), 5).value == 0


@pytest.mark.parametrize(("limit", "most"), [("_MOST_ENTRIES", 60), ("_MOST_CELLS", 12)])
def test_sec_is_a_true_bracket_when_memory_is_short(limit, most, monkeypatch):
    question = *bandit(np.random.default_rng(1).integers(0, 4, (6, 6)).tolist()), 7, "dirac"
    exact = sec(*question).value
    monkeypatch.setattr(coefficient, limit, most)
    result = sec(*question)
    assert 0 < result.lower <= exact <= result.upper
    assert result.stop == "size-limit"
    with pytest.raises(beopt.OpenBracketError, match="between"):
        _ = result.value


def test_coverability_is_a_true_bracket_when_its_integers_would_not_fit(monkeypatch):
    mdp = drawn_mdp(np.random.default_rng(2), 4, 4)
    exact = coverability(mdp).value
    monkeypatch.setattr("beopt._measures.reaching._MOST_BITS", 1)
    result = coverability(mdp)
    assert result.lower < exact <= result.upper
    assert result.stop == "size-limit"


def test_every_time_limit_gives_a_true_bracket():
    rng = np.random.default_rng(2)
    mdp = drawn_mdp(rng, 4, 4)
    functions = drawn_class(rng, "product", mdp.shape)
    for measure in (coverability, lambda *problem, **limit: sec(*problem, 6, **limit)):
        exact = measure(mdp, functions).value
        results = [measure(mdp, functions, time_limit=t / 1000) for t in (0, 3, 8, 15, 30, 60)]
        assert all(result.lower <= exact <= result.upper for result in results)
        assert all(result.closed or result.stop == "time-limit" for result in results)
        assert not results[0].closed
        assert all(str(result) and result.to_dict() for result in results)


def test_sec_refuses_what_it_cannot_do():
    problem = beopt.catalogue.get("riverswim")
    with pytest.raises(beopt.InputError, match="not for a tabular class"):
        sec(problem.mdp, problem.functions, 3)
    for rounds in (0, 2.5, 10**6):
        with pytest.raises(beopt.InputError, match="rounds"):
            sec(*bandit([[1]]), rounds)
