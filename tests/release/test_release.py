"""Programs written against the release keep working, and the files that it saved still open."""

import dataclasses
import json
import shutil

import public_view as view
import pytest

import beopt

RECORD = json.loads((view.HERE / "record.json").read_text())
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


def each(section):
    return pytest.mark.parametrize(("name", "old"), RECORD[section].items(), ids=RECORD[section])


def without_additions(new, old):
    """`new`, less the keys that `old` does not have, at any depth."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_additions(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


def assert_same_calls(new, old, may_append=False):
    """Old parameters keep their place, kind and default. New ones are optional keywords."""
    old_places, new_places = ([p for p in ps if p[1] in POSITIONAL] for ps in (old, new))
    assert new_places[: len(old_places) if may_append else None] == old_places
    assert [p for p in old if p not in new] == []
    assert [p for p in new if p not in old and len(p) < 3 and p[1] != "VAR_KEYWORD"] == []


@each("names")
def test_a_public_name_is_used_as_before(name, old):
    module, _, attribute = name.rpartition(".")
    assert attribute in view.MODULES[module].__all__
    thing = getattr(view.MODULES[module], attribute)
    new = view.description(thing)
    assert set(old.get("bases", ())) <= {base.__name__ for base in getattr(thing, "__mro__", ())}
    assert old.get("values", {}).items() <= new.get("values", {}).items()
    fields = old.get("fields", [])
    assert new.get("fields", [])[: len(fields)] == fields
    if "parameters" in old:
        assert_same_calls(new["parameters"], old["parameters"], dataclasses.is_dataclass(thing))
    for member, parameters in old.get("members", {}).items():
        if parameters is None:
            assert member in new.get("fields", ()) or hasattr(thing, member)
            assert new["members"].get(member) is None
        else:
            assert_same_calls(new["members"][member], parameters)


@each("catalogue")
def test_a_built_in_instance_keeps_its_parameters(name, old):
    assert old.items() <= beopt.catalogue.parameters(name).items()


@each("commands")
def test_a_command_keeps_its_arguments_and_flags(name, old):
    new = view.command_line()[name]
    count = len(old["arguments"])
    assert new["arguments"][:count] == old["arguments"]
    added = [facts for flag, facts in new["flags"].items() if flag not in old["flags"]]
    assert not any(facts["required"] for facts in [*new["arguments"][count:], *added])
    for flag, facts in old["flags"].items():
        # A default may be filled in later than the parser. The answers below pin its effect.
        assert new["flags"][flag] in (facts, facts | {"default": None}), flag


@each("outputs")
def test_a_command_prints_the_same_fields_and_answers(name, old, tmp_path):
    code, printed = view.run_json(name, tmp_path)
    assert code == old["code"]
    assert without_additions(printed, old["answers"]) == old["answers"]
    found = set(view.json_fields(printed))
    paths = {path for path, _ in found}
    fields = [tuple(field.rsplit(" ", 1)) for field in old["fields"]]
    assert [f for f in fields if f not in found and not (f[1] == "null" and f[0] in paths)] == []


@pytest.mark.parametrize("suffix", ["json", "toml", "npz"])
@each("models")
def test_a_model_opens_whole(name, old, suffix):
    new = view.contents(beopt.load(view.FILES / f"{name}.{suffix}"))
    assert without_additions(new, old) == old


@each("tables")
def test_a_table_opens_whole(name, old):
    assert without_additions(view.attributes(beopt.load_table(view.FILES / name)), old) == old


@each("certificates")
def test_a_certificate_checks_until_it_claims_more(name, old, tmp_path):
    path = view.FILES / f"certificates/{name}.json"
    check = beopt.check_certificate(path)
    assert (bool(check), check.lower) == (True, old)
    (tmp_path / "more.json").write_text(
        json.dumps(json.loads(path.read_text()) | {"lower": old + 1})
    )
    assert view.run("check", tmp_path / "more.json")[0] in (1, 2)


def saved_records(path):
    return [json.loads(line) for line in path.read_text().splitlines()[1:]]


def test_a_sweep_opens_whole():
    saved = saved_records(view.FILES / "sweep.jsonl")
    assert without_additions(list(beopt.load_sweep(view.FILES / "sweep.jsonl")), saved) == saved


@each("sweeps")
def test_a_sweep_resumes_without_computing_a_cell(name, old, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(view.FILES, tmp_path / "files"))
    _, printed = view.run_json(f"{name} -j1 -o {old}", tmp_path)
    saved = {record["key"]: record for record in saved_records(view.FILES / old)}
    assert (printed["computed"], printed["pending"]) == (0, 0)
    assert printed["records"]
    for record in printed["records"]:
        assert without_additions(record, saved[record["key"]]) == saved[record["key"]]
    assert (tmp_path / "files" / old).read_bytes() == (view.FILES / old).read_bytes()
