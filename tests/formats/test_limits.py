"""Input past a limit is refused before it is allocated, and damaged input never crashes."""

import contextlib
import io
import json
import random
import tracemalloc
import zipfile

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

import beopt
from beopt._exact import limits
from beopt._formats.tables import parse_table

MODEL = (reference.ROOT / "models" / "machine-repair.toml").read_text()


def bomb():
    content = io.BytesIO()
    archive = zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("transitions.npy", "w") as member:
        for _ in range(limits.ARCHIVE_BYTES // 2**20 + 1):
            member.write(bytes(2**20))
    return content.getvalue()


def huge_header():
    content = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(content, header)
    return content.getvalue()


EXCESSES = {
    "exponent.csv": lambda: "1,1e999999999\n",
    "exponent.toml": lambda: MODEL.replace("reward = 1", "reward = 1e999999999"),
    "digits.csv": lambda: "1," + "1" * 100_000,
    "digits.toml": lambda: MODEL.replace("reward = 1", "reward = " + "1" * 100_000),
    "horizon.toml": lambda: MODEL.replace("horizon = 2", "horizon = 1000000000"),
    "states.toml": lambda: MODEL.replace('["working", "broken"]', "1000000000"),
    "brackets.json": lambda: "[" * 200_000,
    "brackets.toml": lambda: "a = " + "[" * 200_000,
    "key.toml": lambda: "a." * 200_000 + "a = 1",
    "bomb.npz": bomb,
    "header.npy": huge_header,
}


def read(path):
    return (beopt.load_table if path.suffix in (".csv", ".npy") else beopt.load)(path)


@pytest.mark.parametrize("name", EXCESSES)
def test_excess_is_refused_before_allocating(name, write):
    path = write(name, EXCESSES[name]())
    read(write("warm.toml", MODEL))
    tracemalloc.start()
    try:
        with pytest.raises(beopt.InputError, match="limit"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


def test_a_file_above_the_size_limit_is_not_read(tmp_path):
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(beopt.InputError, match=r"file's size .* above the limit"):
        beopt.load(tmp_path / "large.json")


@pytest.mark.filterwarnings("ignore:the horizon")
def test_a_huge_horizon_is_refused_in_python_too():
    for build in (
        lambda: beopt.MDP([[[1]]], [[0]], 10**9),
        lambda: beopt.TabularClass((10**9, 1, 1), 0, 1),
        lambda: beopt.LinearClass([[[1]]], 1, horizon=10**9),
        lambda: beopt.load("FrozenLake-v1", horizon=10**9),
    ):
        with pytest.raises(beopt.InputError, match="horizon is 1,000,000,000, above the limit"):
            build()


def test_a_large_table_is_inside_the_limits(tmp_path):
    values = np.random.default_rng(0).integers(-999, 1000, (5_000, 500))
    np.savetxt(tmp_path / "large.csv", values, "%d", ",")
    table = beopt.load_table(tmp_path / "large.csv")
    assert (table.shape, table[4_999, 499]) == (values.shape, values[-1, -1])
    result = beopt.de_dimension(table, 50, time_limit=0.1)
    assert 5 < result.lower < result.upper


CELLS = ["1", "0", "-", ".", ",", ";", "\t", " ", "\n", '"', "/", "e", "a", "#", "−", "sep=", "²"]


@settings(max_examples=1_000)
@given(st.lists(st.sampled_from(CELLS), max_size=25).map("".join), st.sampled_from([None, True]))
def test_any_text_is_a_table_or_a_clear_error(text, option):
    with contextlib.suppress(beopt.InputError):
        table = parse_table(text, False, option, option)
        assert np.shape(table.tolist()) == table.shape


def mutated(document, rng):
    """One value somewhere in the document, replaced by one of another kind."""
    if isinstance(document, dict | list) and document and rng.random() < 0.8:
        key = rng.choice(list(document) if isinstance(document, dict) else range(len(document)))
        copy = document.copy()
        copy[key] = mutated(document[key], rng)
        if rng.random() < 0.05:
            del copy[key]
        return copy
    odd = [None, True, -1, 0, 2, 10**30, 0.5, 1e308, "", "x", "1/0", "²", "\ud800", [], {}]
    return rng.choice([*odd, [document], {"0": document}, [[]], [None]])


@pytest.mark.parametrize("kind", reference.CLASS_KINDS)
def test_any_changed_document_loads_or_gets_a_clear_error(kind, tmp_path):
    problem, rng = reference.random_problem(kind, 0), random.Random(0)
    path, refused = tmp_path / "file.json", 0
    result = beopt.be_dimension(problem.mdp, problem.functions, 0.3)
    for save, load in [
        (lambda: beopt.save(path, problem), beopt.load),
        (lambda: result.save_certificate(path), beopt.check_certificate),
    ]:
        save()
        document = json.loads(path.read_text())
        for _ in range(500):
            path.write_text(json.dumps(mutated(document, rng)))
            try:
                refused += not load(path)
            except beopt.InputError:
                refused += 1
    assert refused > 700


@pytest.mark.parametrize("name", ["m.toml", "m.json", "m.npz", "t.npy"])
def test_any_damaged_bytes_load_or_get_a_clear_error(name, tmp_path):
    path, rng, refused = tmp_path / name, random.Random(0), 0
    if name == "t.npy":
        np.save(path, np.eye(2))
    else:
        beopt.save(path, beopt.load("incomplete"))
    whole = path.read_bytes()
    for _ in range(600):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + rng.randbytes(1) + whole[at + rng.choice([0, 1, 1, 999]) :])
        try:
            read(path)
        except beopt.InputError:
            refused += 1
    assert refused > 300
