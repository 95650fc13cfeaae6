"""No command loses an input, a result, or the time of a solve."""

import errno
import importlib
import os
import resource
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

import beopt

WRITERS = [
    ("dim {} --certificate", "json"),
    ("dim {} --latex", "tex"),
    ("dim {} --plot", "pdf"),
    ("dim {} --write-model", "lp"),
    ("eluder {} --certificate", "json"),
    ("eluder {} --latex", "tex"),
    ("eluder {} --plot", "svg"),
    ("profile {} --plot", "svg"),
    ("golf {} --episodes 3 --plot", "svg"),
    ("olive {} --exact --plot", "png"),
    ("report {} --episodes 3 --html", "html"),
    ("convert {}", "toml"),
    ("convert {}", "npz"),
    ("sweep {} -j1 --csv", "csv"),
    ("sweep {} -j1 --out", "jsonl"),
]
SOLVERS = ("be_dimension", "de_dimension", "eluder_dimension", "be_profile", "de_profile")
SOLVERS += ("eluder_profile", "golf", "olive", "report", "sweep", "verify_known")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    beopt.save("m.json", beopt.load("separation-realizable:m=3"))
    return Path("m.json")


@pytest.fixture
def no_solving(monkeypatch):
    for name in SOLVERS:
        monkeypatch.setattr(beopt, name, lambda *_, **__: pytest.fail("solved before the check"))


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@contextmanager
def room_for(size):
    """Writes past `size` bytes of a file fail part way, as they do on a full disk."""
    importlib.import_module("matplotlib.font_manager")  # its cache must not be cut short
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch.object(sys, "dont_write_bytecode", True):  # nor must Python's
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "suffix"), [*WRITERS, ("golf incomplete --auxiliary {} --plot", "png")]
)
def test_an_output_never_replaces_the_input(command, suffix, link, model, cli, no_solving):
    output = f"out.{suffix}" if link else model.absolute()
    if link:
        link(model, output)
    before = folder()
    outcome = cli(*command.format(model).split(), output)
    assert (outcome.code, folder()) == (2, before)
    assert "would overwrite the input m.json" in outcome.err


@pytest.mark.parametrize(
    "command",
    [
        "dim m.json --certificate out --latex ./out",
        "eluder m.json --latex out.pdf --plot link.pdf",
        "sweep m.json --out out --csv here/out",
        "sweep m.json --csv sweep.jsonl",
    ],
)
def test_two_outputs_cannot_share_a_file(command, cli, no_solving):
    os.symlink("out.pdf", "link.pdf")
    os.symlink(".", "here")
    outcome = cli(*command.split())
    assert (outcome.code, list(folder())) == (2, ["m.json"])
    assert "would overwrite the file of" in outcome.err


def test_an_export_never_replaces_the_results_of_a_sweep(model, cli):
    results = beopt.sweep(model, "old.jsonl", jobs=1)
    before = folder()
    with pytest.raises(beopt.InputError, match="overwrite a sweep's results"):
        results.save_csv("old.jsonl")
    assert cli("sweep", model, "--csv", "old.jsonl").code == 2
    assert folder() == before


@pytest.mark.parametrize("place", ["missing/out", "folder", "dangling", "loop", "pipe", "x" * 300])
@pytest.mark.parametrize(("command", "suffix"), WRITERS)
def test_a_bad_path_is_refused_before_solving(command, suffix, place, model, cli, no_solving):
    os.mkdir(f"folder.{suffix}")
    os.symlink("missing/out", f"dangling.{suffix}")
    os.symlink(f"loop.{suffix}", f"loop.{suffix}")
    os.mkfifo(f"pipe.{suffix}")
    outcome = cli(*command.format(model).split(), f"{place}.{suffix}")
    assert (outcome.code, outcome.out) == (2, "")
    assert outcome.err.startswith(f"error: {place}.{suffix}: ")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("dim riverswim --write-model out.lp", "tabular class has no finite table"),
        ("dim wide.csv --eps 1/2 --write-model out.lp", "orders of magnitude"),
        ("dim m.json --write-model out.txt", "must end in .lp or .mps"),
        ("profile wide.csv --family gredy", "--family"),
        ("profile m.json --eluder --kind w", "--kind"),
        ("verify m.json --kind w", "--kind"),
        ("verify m.json riverswim --kind v", "V-type"),
        ("verify m.json --beta papr", "beta"),
        ("verify m.json --delta 2", "delta"),
        ("verify m.json --episodes 0", "episodes"),
        ("verify m.json --episodes 1000000000", "episodes × horizon"),
        ("verify m.json --seed -1", "seed"),
        ("verify . --eps 0", "--eps"),
    ],
)
def test_a_bad_option_is_refused_before_solving(command, message, cli, write, no_solving):
    write("wide.csv", "1,0\n0,1e9\n")
    outcome = cli(*command.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize("study", [beopt.report, beopt.verify_bounds])
@pytest.mark.parametrize("bad", [{"beta": -1}, {"delta": 2}, {"episodes": 10**9}, {"threads": 0}])
def test_a_study_checks_its_options_before_its_first_item(study, bad, model):
    problem, items = beopt.load(model), []
    with pytest.raises(beopt.InputError, match=next(iter(bad))):
        study(problem.mdp, problem.functions, 1, progress=items.append, **bad)
    assert items == []


@pytest.mark.parametrize(("command", "suffix"), WRITERS[:4] + WRITERS[-5:-2])
def test_a_full_disk_keeps_the_old_file_and_the_result(command, suffix, model, cli, write):
    write(f"out.{suffix}", "the last good output")
    before = folder()
    with room_for(50):
        outcome = cli(*command.format(model).split(), f"out.{suffix}")
    assert (outcome.code, folder()) == (2, before)
    assert outcome.err.endswith(f"error: out.{suffix}: {os.strerror(errno.EFBIG)}\n")
    assert "dimension" in outcome.out or command.startswith("convert")


def test_a_disk_that_is_already_full_is_noticed_before_solving(model, cli, no_solving):
    with room_for(0):
        outcome = cli("dim", model, "--latex", "out.tex")
    assert (outcome.code, list(folder())) == (2, ["m.json"])


def test_one_failed_output_does_not_lose_the_next(model, cli):
    with room_for(600):
        outcome = cli("dim", model, "--certificate", "large", "--latex", "small")
    assert (outcome.code, sorted(folder())) == (2, ["m.json", "small"])


@pytest.mark.parametrize(("command", "room"), [("dim float-tie --json", 10), ("--help", 0)])
def test_a_full_standard_output_exits_with_two(command, room):
    with open("printed", "w") as out, room_for(room):
        arguments = [sys.executable, "-B", "-m", "beopt", *command.split()]
        done = subprocess.run(arguments, stdout=out, stderr=subprocess.PIPE, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, line[:6]) == (2, "error:")
    assert line.endswith(os.strerror(errno.EFBIG))


def test_a_closed_pipe_does_not_change_the_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as out:
        arguments = [sys.executable, "-m", "beopt", "dim", "float-tie"]
        done = subprocess.run(arguments, stdout=out, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "rror" in done.stderr) == (0, False)


@pytest.mark.parametrize("name", ["out.lp", "out.mps", "OUT.LP"])
def test_a_program_is_exported_in_silence(name, caplog):
    beopt.write_model(beopt.dimension_model([[1, 0], [0, 1]], "1/2"), name)
    assert ("Source" in Path(name).read_text(), caplog.text) == (True, "")


def test_each_warning_is_one_line(model, cli, monkeypatch):
    def load(*_, **__):
        for _ in range(2):
            warnings.warn("two\nreadings", beopt.InputWarning, stacklevel=1)
        return beopt.catalogue.get("separation")

    monkeypatch.setattr(beopt, "load", load)
    outcome = cli("rank", model, "--json")
    assert (outcome.err, outcome.json["value"]) == ("warning: two readings\n", 6)


def test_the_mean_over_seeds_never_mixes_lengths(cli):
    command = "golf", "random:seed=6,realizable=false", "--beta=0.1", "--seeds=0-5"
    printed = cli(*command, "--json").json
    lengths = [run["episodes"] for run in printed["runs"]]
    assert 0 < min(lengths) < max(lengths)
    at_shortest = [run["regret"][min(lengths) - 1] for run in printed["runs"]]
    assert (printed["mean_regret"], printed["common_episodes"]) == (None, min(lengths))
    assert printed["common_mean_regret"] == pytest.approx(sum(at_shortest) / 6)
    assert "Mean regret over" not in cli(*command).out


def test_a_plot_draws_each_run_to_its_own_end():
    p = beopt.load("incomplete")
    figure = beopt.plot([beopt.golf(p.mdp, p.functions, count, seed=0) for count in (3, 7)])
    assert [[len(line.get_xdata()) for line in axes.lines] for axes in figure.axes] == [[3, 7]] * 2
