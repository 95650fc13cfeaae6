import csv
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from distributed import Client, LocalCluster

import beopt

GRID = {
    "tasks": ["dim", "golf", "olive"],
    "eps": ["1/10", "1/4"],
    "beta": [0.5, None],
    "seeds": range(3),
    "episodes": 40,
}
MODELS = ["random:seed=1", "random:kind=product,seed=2"]


def results(sweep):
    return [{**record, "seconds": None} for record in sweep]


def saved_keys(path):
    return [json.loads(line)["key"] for line in path.read_text().splitlines()[1:]]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return beopt.sweep(MODELS, tmp_path_factory.mktemp("alone") / "s.jsonl", jobs=1, **GRID)


def test_a_cell_holds_the_answer_of_the_same_call(alone):
    assert len(alone) == 2 * (2 + 6 + 6)
    record, problem = alone[2], beopt.load(MODELS[0])
    assert (record["task"], record["parameters"]["beta"]) == ("golf", "1/2")
    run = beopt.golf(problem.mdp, problem.functions, 40, 0.5, seed=0)
    assert record["result"]["regret"] == float(run.exact_regret)


def test_results_do_not_depend_on_the_workers(alone, tmp_path):
    assert results(beopt.sweep(MODELS, tmp_path / "s.jsonl", jobs=2, **GRID)) == results(alone)


@pytest.mark.parametrize("kept", [0, 10, 40, 41, 1_000, -1])
def test_a_torn_file_resumes_with_nothing_lost_or_repeated(kept, alone, tmp_path):
    beopt.sweep(MODELS, path := tmp_path / "s.jsonl", jobs=1, **GRID)
    path.write_bytes(torn := path.read_bytes()[:kept])
    resumed = beopt.sweep(MODELS, path, jobs=1, **GRID)
    assert resumed.computed == len(alone) - max(0, torn.count(b"\n") - 1)
    assert results(resumed) == results(beopt.load_sweep(path)) == results(alone)
    assert len(saved_keys(path)) == len(alone)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_sweep_resumes(ending, cli, tmp_path):
    path = tmp_path / "s.jsonl"
    shared = ["sweep", "random", "--task=golf", "-j2", "-o", path]
    command = [*shared, "--seeds=0-39", "--episodes=300"]
    # The long cells come last, and keep the sweep alive however late the signal is.
    endless = [*shared, "--seeds=0-9", "--episodes=300,20000000"]
    with subprocess.Popen(
        [sys.executable, "-m", "beopt", *endless], start_new_session=True, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and not (path.exists() and path.read_text().count("\n") > 3):
            time.sleep(0.01)
        os.killpg(process.pid, ending)
        assert process.wait() == (3 if ending == signal.SIGINT else -ending)
    before = beopt.load_sweep(path)
    assert 3 <= len(before) < 40
    assert cli(*command, "--json").json["computed"] == 40 - len(before)
    assert len(saved_keys(path)) == len(set(saved_keys(path))) == 40
    assert beopt.load_sweep(path)[: len(before)] == before.records


def test_a_failed_cell_does_not_end_the_sweep(cli, tmp_path):
    command = ["sweep", "riverswim", "separation", "--kind=v", "-j1", "-o", tmp_path / "s.jsonl"]
    outcome = cli(*command, "--json")
    failed, done = outcome.json["records"]
    assert (outcome.code, failed["status"], done["status"]) == (1, "failed", "done")
    assert "V-type" in failed["error"]
    assert cli(*command, "--json").json["computed"] == 0
    assert cli(*command, "--json", "--retry-failed").json["computed"] == 1


def test_an_edited_model_is_solved_anew(tmp_path):
    for m, value in [(2, 2), (3, 3)]:
        beopt.save(tmp_path / "m.toml", beopt.catalogue.get("separation", m=m))
        (record,) = beopt.sweep(tmp_path / "m.toml", tmp_path / "s.jsonl", jobs=1)
        assert record["result"]["upper"] == value


def test_the_csv_export_keeps_text_as_text(tmp_path):
    models = {"=1+1": beopt.load("separation")}
    sweep = beopt.sweep(models, tmp_path / "s.jsonl", tasks=["eluder", "rank", "verify"], jobs=1)
    sweep.save_csv(tmp_path / "s.csv")
    with (tmp_path / "s.csv").open(newline="") as file:
        eluder, rank, verify = csv.DictReader(file)
    assert (eluder["model"], eluder["lower"], rank["upper"]) == ("'=1+1", "5", "6")
    assert verify["be-vs-rank"] == "holds"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("my notes", "line 1 is not part of a sweep"),
        ('{"format": "beopt-sweep", "version": 2}\n', "newer than this beopt"),
        ('{"format": "beopt-sweep", "version": 1}\n{}\n{}\n', "line 2"),
    ],
)
def test_other_files_are_left_untouched(content, message, write):
    path = write("s.jsonl", content)
    with pytest.raises(beopt.InputError, match=message):
        beopt.sweep("separation", path, jobs=1)
    assert path.read_text() == content


def test_two_sweeps_cannot_share_a_file(tmp_path):
    def start_another(done, total):
        beopt.sweep("separation", tmp_path / "s.jsonl", jobs=1)

    with pytest.raises(beopt.InputError, match="another sweep"):
        beopt.sweep("separation", tmp_path / "s.jsonl", jobs=1, progress=start_another)


@pytest.fixture
def cluster(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    yield (started := LocalCluster(n_workers=2, threads_per_worker=1, **options))
    with suppress(TimeoutError):  # Dask kills a worker that is slow to close, and then complains
        started.close()


def test_a_dask_cluster_survives_a_killed_worker(cluster, tmp_path):
    grid = {"tasks": "golf", "seeds": range(30), "episodes": 1_500}
    with Client(cluster) as client:
        victim, pid = client.run(os.getpid).popitem()

        def kill_midway(done, total):
            if done == 5:
                os.kill(pid, signal.SIGKILL)

        path, address = tmp_path / "dask.jsonl", cluster.scheduler_address
        sweep = beopt.sweep("random", path, scheduler=address, progress=kill_midway, **grid)
        assert victim not in client.nthreads()
    assert results(sweep) == results(beopt.sweep("random", tmp_path / "s.jsonl", jobs=1, **grid))
    assert len(saved_keys(path)) == 30


def test_the_command_takes_several_run_lengths(cli, tmp_path):
    command = "sweep", "combination-lock", "--task=golf", "-j1", "--out", tmp_path / "runs.jsonl"
    records = cli(*command, "--episodes=3,5", "--episodes=7", "--json").json["records"]
    assert [record["result"]["played"] for record in records] == [3, 5, 7]
    assert "episodes must be an integer" in cli(*command, "--episodes=many").err
