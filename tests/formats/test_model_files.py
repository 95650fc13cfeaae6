import json
import tomllib
from dataclasses import replace
from fractions import Fraction

import jsonschema
import numpy as np
import pytest
import reference

import beopt

SUFFIXES = ["json", "toml", "npz"]
HANDWRITTEN = reference.ROOT / "models" / "machine-repair.toml"
SCHEMA = reference.ROOT / "docs" / "model.schema.json"


def handwritten(**changes):
    return json.dumps(tomllib.loads(HANDWRITTEN.read_text()) | changes)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_every_kind_of_class_round_trips_exactly(kind, suffix, tmp_path):
    for realizable in (True, False):
        problem = reference.random_problem(kind, 3, horizon=3, realizable=realizable)
        beopt.save(path := tmp_path / f"model.{suffix}", problem)
        assert beopt.load(path) == problem


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_names_and_numbers_round_trip(suffix, tmp_path):
    names = ["1", 'a "b"\\\n\x7f\t😀', "0"]
    rewards = np.array([Fraction(1, 3**900), 10**40 + 1, "0.3333333333333333"] * 3).reshape(3, 1, 3)
    mdp = beopt.MDP(np.full((3, 1, 3), 1 / 3), rewards, 2, [0.5, 0, 0.5], state_names=names)
    functions = beopt.FiniteClass([mdp.optimal_q], names=["# [x]"])
    beopt.save(path := tmp_path / f"model.{suffix}", mdp, functions)
    assert beopt.load(path) == beopt.Problem(mdp, functions)


def test_two_rewards_for_one_successor_round_trip(tmp_path):
    problem = beopt.load("CliffWalking-v1:is_slippery=true", horizon=2)
    beopt.save(tmp_path / "cliff.json", problem)
    assert "outcomes" in (tmp_path / "cliff.json").read_text()
    assert beopt.load(tmp_path / "cliff.json") == problem


def test_a_handwritten_model_means_what_it_says():
    mdp = beopt.load(HANDWRITTEN).mdp
    transitions = [[["2/3", "1/3"], [1, 0]], [[0, 1], ["1/2", "1/2"]]]
    names = {"state_names": ["working", "broken"], "action_names": ["run", "repair"]}
    assert mdp == beopt.MDP(transitions, [[1, 0], [0, 0]], 2, **names)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_load(encoding, write):
    for name, text in [("m.toml", HANDWRITTEN.read_text()), ("m.JSON", handwritten())]:
        path = write(name, text.replace("\n", "\r\n").encode(encoding))
        assert beopt.load(path) == beopt.load(HANDWRITTEN)


def test_whole_numbers_may_have_a_point_and_names_may_be_null(write):
    loaded = beopt.load(
        write("m.json", handwritten(version=1.0, horizon=2.0, start=0.0, name=None))
    )
    assert loaded == replace(beopt.load(HANDWRITTEN), name="")


def test_plain_arrays_in_an_archive_load(tmp_path):
    problem = reference.random_problem("finite", 0)
    arrays = {"transitions": problem.mdp.transitions, "rewards": problem.mdp.rewards}
    arrays["q"] = problem.functions.q
    np.savez(tmp_path / "m.npz", **{key: x.astype(float) for key, x in arrays.items()})
    loaded = beopt.load(tmp_path / "m.npz")
    assert (loaded.mdp, loaded.functions) == (problem.mdp, problem.functions)


def test_the_published_schema_is_current_and_fits_the_models():
    schema = json.loads(SCHEMA.read_text())
    assert schema == beopt.model_schema()
    for path in (reference.ROOT / "models").iterdir():
        parse = tomllib.loads if path.suffix == ".toml" else json.loads
        jsonschema.validate(parse(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(handwritten(horizn=2)), schema)


def row(**changes):
    rows = tomllib.loads(HANDWRITTEN.read_text())["transitions"]
    return handwritten(transitions=[rows[0] | changes, *rows[1:]])


FAULTS = {
    "did you mean 'horizon'": handwritten(horizn=2),
    "functions.radious: unknown key; did you mean 'radius'": handwritten(
        functions={"kind": "linear", "features": [], "radious": 1}
    ),
    "did you mean 'tabular'": handwritten(functions={"kind": "tabluar"}),
    "version 3 is newer than this beopt": handwritten(version=3, novelty=1),
    "format must be 'beopt-model'": handwritten(format="beopt-certificate"),
    "the class is empty": handwritten(functions={"kind": "finite", "q": []}),
    "but the MDP has (3, 2, 2)": handwritten(horizon=3),
    "transitions[0]: unknown state 'workin'; did you mean 'working'": row(state="workin"),
    "transitions[0].rewrd: unknown key": row(rewrd=1),
    "(state 'working', action 'run'): the probabilities sum to 0.9": row(next={"broken": 0.9}),
    "the probability of state 1 is negative": row(next={"working": 2, "broken": -1}),
    "reward: NaN": row(reward=float("nan")),
    "repeats an earlier row": row(action="repair"),
    "no row for state 'working', action 'run' at step 1": row(step=0),
    "occurs twice": '{"horizon": 1, "horizon": 2}',
    "line 2, column 1: invalid JSON": '{"horizon": 1,\n}',
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_name_the_file_and_the_place(message, cli, write):
    outcome = cli("dim", write("model.json", FAULTS[message]))
    assert (outcome.code, outcome.out) == (2, "")
    assert "model.json: " in outcome.err
    assert message in outcome.err


def test_an_archive_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "m.npz", transitions=np.array([Fraction(1)]))
    with pytest.raises(beopt.InputError, match="pickled"):
        beopt.load(tmp_path / "m.npz")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failed_save_leaves_the_old_file_whole(suffix, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    problem = beopt.load("incomplete")
    beopt.save(path := tmp_path / f"model.{suffix}", problem)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(beopt.InputError, match="No space left"):
        beopt.save(path, replace(problem, name="new"))
    assert list(tmp_path.iterdir()) == [path]
    assert beopt.load(path) == problem
