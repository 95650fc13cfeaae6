"""`compare`, and what `plot` draws of several results."""

import re

import numpy as np
import pytest

import beopt

LOCK = beopt.load("combination-lock:horizon=3")


def curves(figure, panel=0):
    return [line.get_ydata() for line in figure.axes[panel].lines]


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def band_at_end(figure):
    corners = figure.axes[0].collections[0].get_paths()[0].vertices
    last = corners[corners[:, 0] == corners[:, 0].max(), 1]
    return last.min(), last.max()


def test_a_comparison_holds_the_runs_that_the_learners_give_alone():
    found = beopt.compare(LOCK.mdp, LOCK.functions, ["golf:beta=2", "epsilon-greedy"], 30, [4, 7])
    golf = [beopt.golf(LOCK.mdp, LOCK.functions, 30, 2, seed).regret for seed in (4, 7)]
    greedy = [beopt.baseline(LOCK.mdp, "epsilon-greedy", 30, seed).regret for seed in (4, 7)]
    assert np.array_equal(found.learners["GOLF (β = 2)"].regrets, golf)
    assert found.learners["ε-greedy"].mean_regret == np.mean(greedy, axis=0)[-1]
    figure = beopt.plot(found)
    assert np.array_equal(curves(figure), [np.mean(golf, axis=0), np.mean(greedy, axis=0)])
    assert legend(figure) == ["GOLF (β = 2)", "ε-greedy"]


def test_olive_pays_for_its_tests_and_then_plays_its_policy():
    learners = {"mine": "olive:samples_act=2,samples_elim=3"}
    standing = beopt.compare(LOCK.mdp, LOCK.functions, learners, 50, 0, eps="1/10").learners["mine"]
    failed = len(standing.runs[0].phases) - 1
    assert failed > 0
    assert standing.regrets[0].tolist() == np.minimum(np.arange(1, 51), 5 * failed).tolist()


def test_the_command_writes_its_figure_its_table_and_json(cli, tmp_path):
    learners = "--learner=golf", "--learner=ucbvi", "--learner=lsvi-ucb"
    files = "--plot", tmp_path / "r.pdf", "--latex", tmp_path / "r.tex"
    outcome = cli("compare", LOCK.name, *learners, "--seeds=0-1", "--episodes=9", "--json", *files)
    assert outcome.code == 0
    assert list(outcome.json["learners"]) == ["GOLF", "UCBVI", "LSVI-UCB (one-hot)"]
    assert np.shape(outcome.json["learners"]["UCBVI"]["regrets"]) == (2, 9)
    assert "UCBVI &" in (tmp_path / "r.tex").read_text()
    pdf = (tmp_path / "r.pdf").read_bytes()
    assert b"/Image" not in pdf.replace(b"/ImageB /ImageC /ImageI", b"")
    assert b"/Type3" not in pdf
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == 3.25 * 72


def test_runs_cut_short_are_said_to_be(cli):
    outcome = cli("compare", LOCK.name, "--learner=ucbvi", "--seed=0", "--time-limit=0.002")
    assert (outcome.code, "time-limit" in outcome.out) == (3, True)


def test_ctrl_c_keeps_the_seeds_that_every_learner_finished():
    def progress(text):
        if text == "ε-greedy, seed 1":
            raise KeyboardInterrupt

    found = beopt.compare(LOCK.mdp, None, ["ucbvi", "epsilon-greedy"], 5, progress=progress)
    assert (found.stop, found.seeds) == ("interrupted", (0,))
    assert [len(standing.runs) for standing in found.learners.values()] == [1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learners": ["ucbvi", "golf:beta=-1"]}, "beta"),
        ({"learners": ["ucbvi", "ucbvi"]}, "occurs twice"),
        ({"learners": ["ucbvi:bonsu=1"]}, "did you mean 'bonus'"),
        ({"learners": ["olive"]}, "needs eps"),
        ({"learners": []}, "empty"),
        ({"seeds": [1, 1]}, "occurs twice"),
    ],
)
def test_bad_options_are_refused_before_any_run(options, message):
    with pytest.raises(beopt.InputError, match=message):
        beopt.compare(LOCK.mdp, LOCK.functions, **options, progress=pytest.fail)


@pytest.mark.parametrize(
    ("band", "ends"),
    [("range", (2, 6)), ("std", (2, 6)), ("stderr", (4 - 2 / 3**0.5, 4 + 2 / 3**0.5))],
)
def test_a_band_is_the_spread_that_it_names(band, ends):
    figure = beopt.plot({"mine": [[1, 2], [1, 4], [1, 6]]}, band=band)
    assert band_at_end(figure) == pytest.approx(ends)


def test_a_mean_ends_with_the_shortest_run():
    figure = beopt.plot({"short": [[1, 2, 3], [3, 4]], "_whole": [1, 2, 3]})
    assert [curve.tolist() for curve in curves(figure)] == [[2, 3], [1, 2, 3]]
    assert legend(figure) == ["short (a run ended at 2)", "_whole"]
    assert len({line.get_linestyle() for line in figure.axes[0].lines}) == 2


@pytest.mark.parametrize("bad", [{}, {"a": []}, {"a": "text"}, {"a": [[1, None]]}, [], [1], 3])
def test_what_cannot_be_drawn_is_refused(bad, tmp_path):
    with pytest.raises(beopt.InputError):
        beopt.plot(bad, tmp_path / "r.pdf")
    assert not list(tmp_path.iterdir())


def test_several_profiles_share_one_pair_of_axes():
    profiles = [beopt.de_profile([[4, 0], [0, 1]]), beopt.de_profile([[2]])]
    figure = beopt.plot(dict(zip("ab", profiles)))
    assert legend(figure) == ["a", "b"]
    for line, profile in zip(figure.axes[0].lines, profiles):
        assert [profile.at(eps).value for eps in line.get_xdata()] == list(line.get_ydata())
    assert len(set(legend(beopt.plot(profiles)))) == 2


def test_a_sweep_is_drawn_against_the_parameter_of_its_models(tmp_path):
    models = [f"separation:m={m}" for m in (8, 4, 6)]
    result = beopt.sweep(models, tmp_path / "s.jsonl", tasks=["dim", "eluder", "rank"], jobs=1)
    figure = beopt.plot(result)
    assert figure.axes[0].get_xlabel() == "m"
    assert dict(zip(legend(figure), map(list, curves(figure)))) == {
        "BE dimension": [4, 4, 4],
        "eluder dimension": [3, 5, 7],
        "Bellman rank": [4, 6, 8],
    }
    assert "$6$ & $5$ & exact" in result.to_latex()
    with pytest.raises(beopt.InputError, match="x: unknown value"):
        beopt.plot(result, x="n")


def test_a_sweep_of_runs_is_averaged_over_its_seeds(tmp_path):
    grid = {"beta": ["1/10", 10, "default"], "seeds": [0, 1], "episodes": 10}
    model = "riverswim:states=2,horizon=2"
    result = beopt.sweep(model, tmp_path / "s.jsonl", tasks="golf", jobs=1, **grid)
    regrets = np.reshape([record["result"]["regret"] for record in result], (3, 2))
    figure = beopt.plot(result)
    assert curves(figure)[0] == pytest.approx(regrets[:2].mean(axis=1))
    assert "left out: 1 point" in figure.axes[0].get_title("right")


def test_a_comparison_says_which_width_has_no_guarantee_and_which_never_bound():
    p = beopt.load("combination-lock")
    learners = {"tuned": "golf:beta=calibrated", "wide": "golf:beta=99", "OLIVE": "olive"}
    text = str(beopt.compare(p.mdp, p.functions, learners, 20, range(2), eps=p.eps))
    assert "tuned: β = 0, from pilot runs, with no guarantee\n" in text
    assert "wide: β = 99; the confidence set never bound\n" in text
    assert text.count("still testing") == text.count("OLIVE: every seed") == 1
