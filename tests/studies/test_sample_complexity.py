import numpy as np
import pytest
import reference

import beopt


@pytest.mark.parametrize("calibrated", [True, False])
def test_the_counts_are_those_of_the_learners_own_runs(calibrated):
    problem = reference.random_problem("finite", 1, states=3, count=6)
    mdp, functions, eps = problem.mdp, problem.functions, 0.05
    needed = beopt.sample_complexity(mdp, functions, eps, 150, [3, 4], calibrated=calibrated)
    for seed, golf, olive in zip(needed.seeds, needed.golf, needed.olive, strict=True):
        run = beopt.golf(mdp, functions, 150, "calibrated" if calibrated else None, seed)
        good = run.regret / np.arange(1, 151) <= eps
        assert golf == next((k + 1 for k in range(150) if good[k:].all()), None)
        phases = beopt.olive(mdp, functions, eps, seed=seed, calibrated=calibrated)
        assert olive == (None if phases.stop or phases.suboptimality > eps else phases.episodes)
    assert any(needed.olive)
    assert ("no guarantee" in str(needed)) == calibrated


def test_a_run_that_is_too_short_or_cut_short_has_no_count(cli):
    command = "sample-complexity", "combination-lock", "--seeds=0", "--json"
    assert cli(*command, "--episodes=5").json["golf"] == [None]
    stopped = cli(*command, "--time-limit=0")
    assert (stopped.json["golf"], stopped.json["olive"]) == ([None], [None])
    assert stopped.json["stop"] == "time-limit"
