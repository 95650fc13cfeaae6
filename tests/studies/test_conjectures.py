import json
import os
import signal
import threading
from contextlib import suppress

import numpy as np
import pytest
import reference
from distributed import LocalCluster
from hypothesis import Phase, find, settings

import beopt
from beopt import spaces, testing
from beopt._studies.conjectures import runner

ALONE = {"jobs": 1, "time_limit": None}
HUGE = spaces.tables(6, 6, range(5))


def dimension(problem, family):
    return beopt.be_dimension(problem.mdp, problem.functions, "1/4", family=family).value


def greedy_at_most_dirac(problem):
    return dimension(problem, "greedy") <= dimension(problem, "dirac")


def total(table):
    return sum(map(sum, table.tolist()))


def always(_):
    return True


@pytest.mark.parametrize("seed", [0, 1])
def test_greedy_can_exceed_dirac(seed, tmp_path):
    space = spaces.problems(horizon=1)
    found = beopt.refute(greedy_at_most_dirac, space, seed=seed, max_instances=500, **ALONE)
    beopt.save(tmp_path / "found.toml", found.counterexample)
    saved = beopt.load(tmp_path / "found.toml")
    greedy, dirac = (
        reference.dimension(reference.bellman_table(saved.mdp, saved.functions, 0, f, "q"), "1/4")
        for f in ("greedy", "dirac")
    )
    assert greedy > dirac
    assert not found.exhausted
    assert "start: (1/2, 1/2)" in str(found)
    assert json.loads(json.dumps(found.to_dict()))["counterexample"]["start"] == ["1/2", "1/2"]


def test_be_can_exceed_eluder_without_completeness():
    def claim(p):
        return dimension(p, "dirac") <= beopt.eluder_dimension(p.functions, "1/4").value

    found = beopt.refute(claim, spaces.problems(), **ALONE)
    assert found.smallest
    assert found.counterexample.functions.q.size == 1
    sound = spaces.problems(1, 2, 2, 2, True, True)
    assert beopt.refute(claim, sound, max_instances=100, **ALONE).counterexample is None


def test_the_strategies_break_the_same_conjecture():
    budget = settings(max_examples=700, phases=[Phase.generate])
    problem = find(testing.problems(), lambda p: not greedy_at_most_dirac(p), settings=budget)
    assert dimension(problem, "greedy") > dimension(problem, "dirac")


def test_an_exhausted_space_counts_each_instance_once():
    seen = set()
    space = spaces.tables(2, 4, [0, 1, 2])
    found = beopt.refute(lambda t: seen.add(str(t.tolist())) is None, space, **ALONE)
    assert (found.exhausted, found.counterexample, found.stop) == (True, None, None)
    assert found.checked == len(seen) == sum(3 ** (r * c) for r in (1, 2) for c in (1, 2, 3, 4))
    assert "true" not in str(found).lower()


def test_a_claim_may_depend_on_order():
    needle = [[2, 0, 1], [1, 1, 0]]
    found = beopt.refute(lambda t: t.tolist() != needle, spaces.tables(2, 3), **ALONE)
    assert (found.counterexample.tolist(), found.smallest) == (needle, True)


def test_a_large_find_is_shrunk_but_not_called_smallest(tmp_path):
    found = beopt.refute(lambda table: total(table) < 70, HUGE, **ALONE)
    assert total(found.counterexample) == 70
    assert np.prod(found.counterexample.shape) < 30
    assert not found.smallest
    assert "not proven smallest" in str(found)
    beopt.save(tmp_path / "table.toml", found.counterexample)
    assert dimension(beopt.load(tmp_path / "table.toml"), "dirac") == reference.dimension(
        found.counterexample.tolist(), "1/4"
    )


def test_a_guide_leads_where_sampling_does_not():
    target = np.arange(16).reshape(4, 4) % 5

    def matches(table):
        return (np.array(table.tolist()) == target).sum() if table.shape == (4, 4) else None

    def search(**options):
        space = spaces.tables(4, 4, range(5))
        return beopt.refute(lambda t: matches(t) != 16, space, max_instances=8_000, **options)

    assert search(**ALONE).counterexample is None
    assert search(guide=matches, **ALONE).counterexample.tolist() == target.tolist()


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: None, "must return True or False"),
        (lambda: beopt.de_dimension(np.tri(30) + 1, 0.1, time_limit=0).value > 0, "OpenBracket"),
    ],
)
def test_a_claim_without_an_answer_is_never_a_pass(fault, error):
    def claim(table):
        return fault() if table.tolist() == [[1]] else table.shape != (2, 2)

    with pytest.warns(beopt.InputWarning, match=error):
        found = beopt.refute(claim, spaces.tables(2, 2, [0, 1]), **ALONE)
    assert [case.instance.tolist() for case in found.undecided] == [[[1]]]
    assert found.exhausted_sizes == ((1, 2), (2, 1))
    assert found.counterexample.shape == (2, 2)
    assert not found.smallest
    assert error in str(found)


def test_a_claim_that_always_raises_ends_the_search():
    with pytest.warns(beopt.InputWarning, match="AttributeError"):
        found = beopt.refute(lambda table: table.mdp, HUGE, **ALONE)
    assert (found.stop, found.exhausted_sizes) == ("solver-failure", ())


def test_a_time_limit_leaves_an_exact_account():
    seen = set()
    found = beopt.refute(lambda t: seen.add((t.shape, str(t.tolist()))) is None, HUGE, 0.5, jobs=1)
    assert (found.stop, found.exhausted) == ("time-limit", False)
    assert (1, 2) in found.exhausted_sizes
    for size in found.exhausted_sizes:
        assert sum(shape == size for shape, _ in seen) == 5 ** np.prod(size)


def test_ctrl_c_is_heard_even_if_the_claim_swallows_it():
    def claim(table):
        if table.shape == (1, 2):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            return False  # as a comparison of half-finished brackets might
        return True

    before = signal.getsignal(signal.SIGINT)
    found = beopt.refute(claim, spaces.tables(2, 2), **ALONE)
    assert (found.stop, found.counterexample) == ("interrupted", None)
    assert found.exhausted_sizes == ((1, 1),)
    assert signal.getsignal(signal.SIGINT) is before


def test_the_maximum_of_an_exhausted_space_is_the_true_one():
    space = spaces.tables(2, 3, [0, 1, 2], rank=1)
    best = beopt.maximise(lambda table: beopt.de_dimension(table, "1/2"), space, **ALONE)
    values = {str(t.tolist()): (reference.dimension(t.tolist(), "1/2"), t) for t in space}
    most = max(value for value, _ in values.values())
    assert best.exhausted
    assert best.value == most == values[str(best.instance.tolist())][0]
    assert np.prod(best.instance.shape) == min(
        np.prod(table.shape) for value, table in values.values() if value == most
    )


def test_maximise_climbs_in_any_units():
    space = spaces.tables(4, 4, range(5))
    paths = [
        beopt.maximise(lambda t, u=unit: total(t) * u, space, max_instances=4_000, **ALONE)
        for unit in (1, 1e-12)
    ]
    assert (paths[0].value, paths[0].exhausted, paths[0].stop) == (64, False, "size-limit")
    assert paths[0].checked == paths[1].checked
    assert "at least 64" in str(paths[0])


def test_a_quantity_may_not_apply_but_must_be_finite():
    space = spaces.tables(1, 1)
    assert beopt.maximise(lambda _: None, space, **ALONE).instance is None
    with pytest.warns(beopt.InputWarning, match="finite"):
        best = beopt.maximise(lambda t: float("nan") if t[0, 0] else 3, space, **ALONE)
    assert (best.value, best.exhausted, best.undecided_count) == (3, False, 2)


def outcome(**options):
    def claim(table):
        return sum(map(sum, table.tolist())) < 60

    found = beopt.refute(claim, HUGE, None, 3, **options)
    return found.counterexample.tolist(), found.checked


def test_workers_and_clusters_take_the_same_path(monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "_ALONE_SECONDS", -1)
    alone = outcome(jobs=1)
    assert outcome(jobs=2) == alone
    options = {"dashboard_address": None, "local_directory": tmp_path, "host": "127.0.0.1"}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as cluster:
        assert outcome(scheduler=cluster.scheduler_address) == alone


def test_trouble_with_workers_is_reported(monkeypatch):
    monkeypatch.setattr(runner, "_ALONE_SECONDS", -1)
    lock, home, space = threading.Lock(), os.getpid(), spaces.tables(2, 2)
    with pytest.warns(beopt.InputWarning, match="one core"):
        assert beopt.refute(lambda _: not lock.locked(), space, None, jobs=2).exhausted
    died = beopt.refute(lambda _: os.getpid() == home or os._exit(1), space, None, jobs=2)
    assert (died.stop, died.exhausted) == ("solver-failure", False)


def test_progress_is_reported():
    counts = []
    found = beopt.refute(always, spaces.tables(2, 2), progress=counts.append, **ALONE)
    assert counts == sorted(counts)
    assert counts[0] < counts[-1] == found.checked


@pytest.mark.parametrize(
    "options", [{"claim": 3}, {"space": [1]}, {"seed": -1}, {"jobs": 0}, {"time_limit": -1}]
)
def test_bad_arguments_are_named(options):
    with pytest.raises(beopt.InputError, match=next(iter(options))):
        beopt.refute(**{"claim": always, "space": HUGE} | options)
