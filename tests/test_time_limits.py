"""Preparation obeys the limit. The clock counts work, so nothing here depends on the machine."""

from fractions import Fraction

import numpy as np
import pytest
import reference

import beopt
from beopt._exact.table import Magnitudes
from beopt._learners import scoring
from beopt._measures.dimension import listed
from beopt._model import induction, long_numbers
from beopt._runtime import budget
from beopt._sequences import table_stage

EPS = Fraction(1, 10)


def float_mdp(horizon, states=4):
    rng = np.random.default_rng(0)
    transitions = rng.dirichlet(np.ones(states), (states, 2))
    return beopt.MDP(transitions, rng.random((states, 2)), horizon)


def problem(kind, horizon, states, count):
    mdp, rng = float_mdp(horizon, states), np.random.default_rng(1)
    if kind == "tabular":
        return mdp, beopt.TabularClass.for_mdp(mdp)
    if kind == "linear":
        return mdp, beopt.LinearClass(rng.random((states, 2, count)), horizon, horizon=horizon)
    q = rng.integers(20, size=(count, *mdp.shape)) / 4
    return mdp, beopt.FiniteClass(q) if kind == "finite" else beopt.ProductClass(q.swapaxes(0, 1))


COMMANDS = {
    "dim": lambda *p, **o: beopt.be_dimension(*p, EPS, **o),
    "profile": beopt.be_profile,
    "rank": beopt.bellman_rank,
    "assumptions": beopt.assumptions,
    "golf": lambda *p, **o: beopt.golf(*p, 1_000, seed=0, **o),
    "olive": lambda *p, **o: beopt.olive(*p, EPS, exact=True, **o),
}


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr(budget, "_GRACE_SECONDS", 0.01)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "sizes",
    [
        ("product", 4, 6, 150),
        ("finite", 3, 4, 2_000),
        ("tabular", 500, 4, 0),
        ("linear", 500, 4, 3),
    ],
    ids=lambda sizes: sizes[0],
)
def test_every_command_stops_preparing_at_its_limit(command, sizes, clock, short_grace):
    arguments = problem(*sizes)
    clock.ticks = 0
    result = COMMANDS[command](*arguments, time_limit=0.002)
    assert (result.completeness if command == "assumptions" else result).stop == "time-limit"
    assert clock() < 0.05


def test_a_report_ends_though_the_optimal_value_is_out_of_reach(short_grace, tmp_path):
    report = beopt.report(*problem("tabular", 1_500, 4, 0), EPS, profile=False, time_limit=0)
    assert (report.optimal_value, report.closed, report.golf.episodes) == (None, False, 0)
    assert not report.verification.violated
    report.save_html(tmp_path / "report.html")
    assert "unknown" in (tmp_path / "report.html").read_text()


def test_a_large_table_has_a_sequence_before_it_is_ranked(short_grace, monkeypatch):
    ranked, rank = [], Magnitudes.__init__
    monkeypatch.setattr(
        Magnitudes, "__init__", lambda m, t: (ranked.append(t.shape), rank(m, t))[1]
    )
    table = np.random.default_rng(0).normal(size=(1_000, 1_100))
    result = beopt.de_dimension(table, EPS, time_limit=0)
    assert ranked == [(400, 400)]
    assert 0 < result.lower < result.upper == 1_000
    for i, row in enumerate(result.witnesses):
        assert np.allclose(np.array(result.evidence[i], float), table[row, list(result.sequence)])


@pytest.mark.parametrize("kind", ["finite", "product"])
def test_previews_and_dropped_tables_change_no_answer(kind, monkeypatch, tmp_path):
    def answers():
        found = []
        for seed in range(4):
            p = reference.random_problem(kind, seed, horizon=3, count=5)
            found.append(beopt.eluder_dimension(p.functions, EPS, by_step=True))
            for family in ("greedy", "dirac"):
                found.append(beopt.be_dimension(p.mdp, p.functions, EPS, family, by_step=True))
        for result in found:
            result.save_certificate(tmp_path / "c.json")
            assert beopt.check_certificate(tmp_path / "c.json").valid
        return [[step.value for step in result.steps] for result in found]

    whole = answers()
    monkeypatch.setattr(listed, "PREVIEW_SIDE", 2)
    monkeypatch.setattr(listed, "PREVIEW_CELLS", 4)
    monkeypatch.setattr(table_stage, "_RESTING_BYTES", 0)
    assert answers() == whole


def test_sizes_that_round_to_one_float_keep_their_order():
    nudges = np.random.default_rng(0).integers(-3, 4, (6, 7))
    sizes = Magnitudes(beopt.Table(1 + nudges.astype(object) * Fraction(1, 3**400)))
    assert (sizes.ranks == nudges + 3).all()


def plain_induction(mdp, policy=None):
    values, (horizon, states, _) = np.zeros(mdp.shape[1], dtype=object), mdp.shape
    for h in reversed(range(horizon)):
        q = mdp.rewards[h] + mdp.transitions[h].dot(values)
        values = q.max(axis=1) if policy is None else q[np.arange(states), policy[h]]
    return mdp.start.dot(values)


@pytest.mark.parametrize("work", [0, 50_000, 2**31], ids=["apart", "switching", "shared"])
def test_long_fractions_are_scored_exactly(work, monkeypatch):
    monkeypatch.setattr(induction, "_SHARED_WORK", work)
    mdp, policy = float_mdp(15), np.random.default_rng(0).integers(2, size=(15, 4))
    best, own = plain_induction(mdp), plain_induction(mdp, policy)
    assert mdp.optimal_value == mdp.optimal_q[0, 0].max() == best
    assert (mdp.policy_value(policy), scoring.suboptimality(mdp, policy)) == (own, best - own)
    assert long_numbers.total([own, best, own]) == 2 * own + best


def test_golf_finds_a_long_optimal_function_in_its_set():
    mdp = float_mdp(40)
    other = beopt.FiniteClass(np.zeros((1, *mdp.shape)))
    classes = beopt.TabularClass.for_mdp(mdp), beopt.FiniteClass.from_mdps([mdp]), other
    found = [beopt.golf(mdp, functions, 1, seed=0).optimal_in_set[0] for functions in classes]
    assert found == [True, True, False]
    rounded = scoring.optimal_q_for(mdp, classes[0])
    assert 0 < np.abs(rounded - mdp.optimal_q).max() < Fraction(1, 10**140)


def test_a_long_horizon_of_balls_is_past_the_size_of_a_dense_program(monkeypatch):
    """Each step's ball adds rows, even where no data does."""
    functions = beopt.LinearClass([[[1, 0], [0, 1]]], 1, horizon=40)
    mdp = beopt.MDP([[[1], [1]]], [[0, 0]], horizon=40)
    assert beopt.olive(mdp, functions, "1/2", exact=True, dimension=9, max_phases=1).phases
    monkeypatch.setattr("beopt._optimism.relaxation._MOST_CELLS", 2_000)
    run = beopt.olive(mdp, functions, "1/2", exact=True, dimension=9, max_phases=1)
    assert run.stop == "size-limit"
    assert not run.phases
