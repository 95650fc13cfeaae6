"""A sweep on a failing disk, under a kill, and across versions."""

import csv
import errno
import fcntl
import json
import os
import subprocess
import sys
import warnings
from contextlib import suppress

import psutil
import pytest
from test_outputs import room_for

import beopt

GRID = {"models": "separation:m=3", "eps": ["1/2", "1/3", "1/4"], "jobs": 1}
COMMAND = "sweep", "separation:m=3", "--eps=1/2,1/3,1/4", "-j1", "--json", "-o"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "s.jsonl"


def test_a_full_disk_leaves_whole_lines_and_the_sweep_resumes(path, cli):
    with room_for(500):
        outcome = cli(*COMMAND, path)
    assert outcome.code == 2
    assert outcome.err.endswith(f"error: {path}: {os.strerror(errno.EFBIG)}\n")
    assert len(list(map(json.loads, path.read_text().splitlines()))) == 2
    assert cli(*COMMAND, path).json["computed"] == 2


def test_a_disk_without_locks_gives_a_warning(path, cli, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", no_locks)
    outcome = cli(*COMMAND, path)
    assert (outcome.code, outcome.json["computed"]) == (0, 3)
    assert f"warning: {path}: this disk cannot lock" in outcome.err


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_lock_holds_under_another_name(link, path):
    def start_another(done, total):
        link(path, path.with_name("other"))
        beopt.sweep(path=path.with_name("other"), **GRID)

    with pytest.raises(beopt.InputError, match="another sweep"):
        beopt.sweep(path=path, progress=start_another, **GRID)


# Once the quick cell is in, one worker is idle and the other has hours of work.
ENDLESS = """
import sys, beopt
def report(done, total):
    if done:
        print(flush=True)
beopt.sweep("incomplete", sys.argv[1], tasks="golf", episodes=[1, 10**7], jobs=2, progress=report)
"""


def test_workers_end_when_their_sweep_is_killed(path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ENDLESS, path], **pipes) as sweep:
        sweep.stdout.readline()
        workers = psutil.Process(sweep.pid).children()
        sweep.kill()
        try:
            sweep.communicate(timeout=120)  # the pipes stay open while any worker lives
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
    assert len(workers) >= 2
    assert len(beopt.load_sweep(path)) == 1


def stamp(path, versions):
    header, *records = map(json.loads, path.read_text().splitlines())
    for record, version in zip(records, versions):
        del record["version"]
        record |= {"version": version} if version else {}
    path.write_text("".join(json.dumps(line) + "\n" for line in (header, *records)))


def test_records_name_their_version_and_resume_in_silence(path):
    beopt.sweep(path=path, **GRID)
    with warnings.catch_warnings(action="error"):
        assert [r["version"] for r in beopt.sweep(path=path, **GRID)] == [beopt.__version__] * 3


def test_resuming_names_other_versions_and_can_redo_the_older(path, cli):
    beopt.sweep(path=path, **GRID)
    stamp(path, [None, None, "100.0.0"])
    kept = cli(*COMMAND, path, "--csv", export := path.with_suffix(".csv"))
    assert (kept.code, kept.json["computed"]) == (0, 0)
    assert "kept 2 results from beopt 0.1.0, which is older" in kept.err
    assert "kept 1 result from beopt 100.0.0, while" in kept.err
    rows = csv.DictReader(export.read_text().splitlines())
    assert [row["version"] for row in rows] == ["0.1.0", "0.1.0", "100.0.0"]
    redone = cli(*COMMAND, path, "--retry-older")
    assert (redone.json["computed"], "older" in redone.err) == (2, False)
    assert [r["version"] for r in beopt.load_sweep(path)] == [*[beopt.__version__] * 2, "100.0.0"]
