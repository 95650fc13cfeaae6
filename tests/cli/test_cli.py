import json
import os
import signal
import subprocess
import sys

import pytest
import reference

import beopt

HARD = reference.CASES / "tables/greedy-100.csv"
SOLVERS = {"numba", "cvxpy", "pyomo", "highspy", "clarabel", "scipy", "matplotlib"}


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(output.splitlines()[-1].split())


@pytest.mark.parametrize("arguments", [["--help"], ["dim", "float-tie"]])
def test_light_commands_load_no_solver(arguments):
    assert not SOLVERS & imported_by(f"from beopt._cli.main import main\nmain({arguments})")


def test_importing_loads_nothing_and_every_public_name_resolves():
    assert not (SOLVERS | {"numpy"}) & imported_by("import beopt")
    assert all(getattr(beopt, name).__name__ == name for name in beopt.__all__)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("dim separation", {"value": 4, "proof": "exact", "scale_squared": "3"}),
        ("dim separation --method milp --family dirac", {"value": 4, "proof": "numerical"}),
        ("dim separation --kind v --eps 1.9 --threads 1", {"value": 1, "eps": "19/10"}),
        ("dim FrozenLake-v1 --horizon 3 --eps 0.1 --family dirac", {"value": 64}),
        ("eluder separation --by-step", {"value": 5}),
        ("rank block-mdp --kind v", {"value": 2}),
        ("profile raised-scale", {"exact": True, "breakpoints": ["1", "1"]}),
        ("profile linear-basis --eluder --grid 1,2", {"exact": False, "stop": None}),
        ("assumptions incomplete", {"realizable": True, "complete": False}),
        ("golf incomplete --episodes 7", {"exact_regret": "7", "episodes": 7}),
        ("golf incomplete --episodes 7 --seeds 1-3 --beta paper --c 2", {"mean_regret": 7}),
        ("olive incomplete --exact", {"suboptimality": "0", "episodes": 0}),
        ("olive linear-mdp --method milp", {"stop": None}),
        ("olive separation --exact", {"stop": "all-eliminated"}),
        ("verify combination-lock --rescale", {"violated": 0, "undecided": 0}),
        ("report incomplete --episodes 50", {"optimal_value": "1"}),
    ],
)
def test_commands_print_text_or_one_json_object(command, expected, cli):
    text, data = cli(*command.split()), cli(*command.split(), "--json")
    assert (text.code, data.code) == (0, 0)
    assert text.out.strip()
    assert {key: data.json[key] for key in expected} == expected


def test_the_catalogue_lists_names_that_load(cli):
    names = [line for line in cli("catalogue").out.splitlines() if not line.startswith(" ")]
    assert [beopt.load(name).name.partition(":")[0] for name in names] == beopt.catalogue.names()


def test_a_certificate_checks_until_it_is_tampered_with(cli, tmp_path):
    path = tmp_path / "proof.json"
    assert cli("dim", "separation", "--certificate", path).code == cli("check", path).code == 0
    path.write_text(json.dumps(json.loads(path.read_text()) | {"eps": 2}))
    assert cli("check", path).code == 1


@pytest.mark.parametrize(
    ("command", "name", "start"),
    [
        ("dim separation --latex", "e.tex", b"\\begin{tabular}"),
        ("dim separation --write-model", "m.lp", b"\\* Source Pyomo"),
        ("dim separation --plot", "e.pdf", b"%PDF"),
        ("profile separation --plot", "p.svg", b"<?xml"),
        ("golf incomplete --seeds 0,1 --plot", "g.png", b"\x89PNG"),
        ("olive incomplete --plot", "o.png", b"\x89PNG"),
        ("convert separation", "m.npz", b"PK"),
    ],
)
def test_files_are_written(command, name, start, cli, tmp_path):
    assert cli(*command.split(), tmp_path / name).code == 0
    assert (tmp_path / name).read_bytes().startswith(start)
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("dim missing.json", "missing.json: No such file"),
        ("dim separation --eps 0", "--eps must be positive"),
        ("dim separation --eps nan", "--eps"),
        ("dim separation --family gredy", "did you mean 'greedy'"),
        ("dim separation --time-limit -1", "time_limit must not be negative"),
        ("dim separation --certificate nowhere/proof.json", "does not exist"),
        ("dim riverswim --kind v", "V-type"),
        ("golf incomplete --beta -1", "beta must not be negative"),
        ("golf incomplete --seeds 5-1", "must rise"),
        ("golf incomplete --plot regret.bmp", "must end in"),
        ("olive incomplete --delta 1", "delta must be below 1"),
        ("dim", "Missing argument"),
    ],
)
def test_bad_input_exits_with_two(command, message, cli):
    outcome = cli(*command.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_missing_extra_gives_the_command_that_installs_it(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[gym]"' in cli("dim", "frozen-lake").err
    sweep = cli("sweep", "separation", "-o", tmp_path / "s.jsonl", "--scheduler", "unused")
    assert 'pip install ".[dask]"' in sweep.err


def test_a_time_limit_exits_with_three(cli):
    outcome = cli("dim", HARD, "--eps", 50, "--time-limit", 0.2, "--json")
    assert (outcome.code, outcome.json["value"], outcome.json["stop"]) == (3, None, "time-limit")


@pytest.mark.parametrize("method", ["search", "milp"])
def test_ctrl_c_prints_the_bracket_reached(method):
    table = HARD if method == "search" else reference.CASES / "tables/greedy-30.csv"
    command = [
        sys.executable,
        "-m",
        "beopt",
        "dim",
        table,
        "--eps=50",
        "--method",
        method,
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"dimension: between")
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    result = json.loads(out)
    assert (process.returncode, result["stop"]) == (3, "interrupted")
    assert 0 < result["lower"] < result["upper"]
    assert b"Traceback" not in err


def test_the_search_compiles_where_its_cache_cannot_be_written(write):
    nowhere = {"NUMBA_CACHE_DIR": str(write("file", "") / "cache")}
    nowhere["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserProvidedCacheLocator"
    table = reference.CASES / "tables/dirac-30.csv"
    command = [sys.executable, "-m", "beopt", "dim", table, "--eps=50", "--json"]
    assert json.loads(subprocess.check_output(command, env=os.environ | nowhere))["value"] == 14
