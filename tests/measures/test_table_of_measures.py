"""Each record reaches the table, the commands, known answers, model files and sweeps."""

import dataclasses
import json
from fractions import Fraction

import pytest

import beopt
from beopt._model.measures import MEASURES, OPTIONS

MODEL = "coverability-separation:k=2"
VALUES = {"be": 3, "eluder": 3, "star": 2, "rank": 3, "coverability": "7/4", "sec": "3/4"}


def test_every_option_is_a_field_of_a_known_answer():
    defaults = {field.name: field.default for field in dataclasses.fields(beopt.Known)}
    assert {name: defaults[name] for name in OPTIONS} == {n: o.default for n, o in OPTIONS.items()}


@pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
def test_a_measure_is_a_command_a_known_answer_and_a_task(measure, cli, tmp_path):
    value, rounds = VALUES[measure.name], {"rounds": 3} if "rounds" in measure.options else {}
    flags = ["--rounds", 3] if rounds else []
    assert cli(measure.command, MODEL, *flags, "--json").json["value"] == value

    known = [beopt.Known(measure.name, x, "1/4", **rounds) for x in (value, 9)]
    beopt.save(tmp_path / "m.json", dataclasses.replace(beopt.load(MODEL), known=known))
    assert json.loads((tmp_path / "m.json").read_text())["version"] == measure.since
    checks = beopt.verify_known(beopt.load(tmp_path / "m.json"))
    assert [check.verdict for check in checks] == ["holds", "violated"]

    out = tmp_path / "s.jsonl"
    assert cli("sweep", MODEL, "--task", measure.command, *flags, "-j1", "-o", out).code == 0
    assert beopt.load_sweep(out)[0]["result"]["upper"] == value


def test_options_that_are_missing_or_idle_are_refused(cli, tmp_path):
    assert "--rounds is needed" in cli("sec", MODEL).err
    with pytest.raises(beopt.InputError, match="needs its rounds"):
        beopt.Known("sec", 1)
    with pytest.raises(beopt.InputError, match="rounds does not apply"):
        beopt.Known("rank", 1, rounds=2)
    for options, message in (({"tasks": "sec"}, "is needed"), ({"rounds": 2}, "does not apply")):
        with pytest.raises(beopt.InputError, match=message):
            beopt.sweep(MODEL, tmp_path / "s.jsonl", **options)


def test_a_later_axis_at_its_default_reuses_earlier_cells(tmp_path):
    beopt.sweep("raised-scale", tmp_path / "s.jsonl", family="dirac", jobs=1)
    wider = beopt.sweep(
        "raised-scale", tmp_path / "s.jsonl", family="dirac", scale=["common", "fixed"], jobs=1
    )
    assert (wider.computed, [record["result"]["upper"] for record in wider]) == (1, [2, 1])


def test_a_models_own_distributions_reach_commands_and_sweeps(cli, tmp_path):
    problem, path = beopt.load(MODEL), tmp_path / "m.json"
    for count, value in ((1, "1"), (2, "2")):  # the second model must not reuse the first's cell
        policies = [[[a] * 4] for a in range(count)]
        own = beopt.Distributions.from_policies(problem.mdp, policies)
        beopt.save(path, dataclasses.replace(problem, distributions=own))
        assert cli("coverability", path, "--family", "custom", "--json").json["value"] == value
        swept = beopt.sweep(
            path, tmp_path / "s.jsonl", tasks="coverability", family="custom", jobs=1
        )
        assert swept[0]["result"]["lower"] == value


def test_the_table_as_text_json_and_latex(cli, tmp_path):
    text = cli("measures", MODEL, "--rounds", 3, "--latex", tmp_path / "m.tex")
    assert text.code == 0
    assert "coverability (greedy) 7/4 exact" in " ".join(text.out.split())
    assert "star number" in (tmp_path / "m.tex").read_text()
    printed = cli("measures", MODEL, "--rounds", 3, "--json").json["measures"]
    assert {key.split("-")[0] for key in printed} == set(MEASURES)
    assert (printed["sec"]["value"], printed["be-dirac"]["value"]) == ("3/4", 1)
    assert printed["coverability-greedy"]["distribution"][0][0] == ["1/7", "0"]


def test_what_a_class_lacks_is_left_out_with_the_reason():
    problem = beopt.load("linear-basis:d=2")
    table = beopt.measures(problem.mdp, problem.functions, "1/2")
    assert set(table.left_out) == {"star", "rank-v", "sec"}
    assert table.closed
    assert table["coverability-greedy"].value == Fraction(2)
    assert "not offered for a linear class" in str(table)


def test_an_open_measure_shows_its_bracket(cli):
    outcome = cli("measures", "frozen-lake", "--time-limit", 0)
    assert outcome.code == 3
    assert "open (time-limit)" in outcome.out


def test_ctrl_c_keeps_what_was_found(monkeypatch):
    def interrupted(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(beopt, "bellman_rank", interrupted)
    problem = beopt.load(MODEL)
    table = beopt.measures(problem.mdp, problem.functions, "1/4")
    assert (table.stop, table["star"].value) == ("interrupted", 2)
    assert table.left_out["sec"] == "interrupted"
