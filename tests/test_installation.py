"""These tests download packages, so they run only with `pytest -m installs`."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import reference

import beopt

pytestmark = pytest.mark.installs


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_environment_runs_a_report(source, tmp_path):
    requirement = f"git+{reference.ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, reference.ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "env")
    programs = tmp_path / "env" / "bin"
    run(programs / "pip", "install", "--quiet", requirement)
    command = programs / "beopt", "report", "combination-lock", "--html=report.html", "--json"
    report = json.loads(run(*command, cwd=tmp_path))
    assert (report["optimal_value"], report["olive"]["suboptimality"]) == ("1", "0")
    assert "<img" in (tmp_path / "report.html").read_text()
    assert list((tmp_path / "env").glob("lib/*/site-packages/beopt/py.typed"))
    lake = subprocess.run(
        [programs / "beopt", "dim", "frozen-lake"], capture_output=True, text=True
    )
    assert (lake.returncode, 'pip install ".[gym]"' in lake.stderr) == (2, True)


RLBERRY = """
import numpy as np
from rlberry_scool.agents.dynprog.utils import backward_induction
from rlberry_scool.envs import Chain, GridWorld

for name, env in {"chain": Chain(), "grid": GridWorld()}.items():
    np.savez(name, transitions=env.P, rewards=env.R, horizon=9, layout="rlberry")
    np.save(name, backward_induction(env.R, env.P, 9)[0])
"""


def test_the_example_problems_of_rlberry(tmp_path):
    # rlberry needs an older Gymnasium than beopt does, so it gets a folder of its own.
    packages = ["rlberry==0.7.3", "rlberry-scool==0.7.3", "gymnasium==0.29.1"]
    packages += ["adastop", "dill", "imageio", "pandas", "tqdm"]
    folder = tmp_path / "packages"
    run(sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, *packages)
    run(sys.executable, "-c", RLBERRY, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(folder)})
    for name in ("chain", "grid"):
        q = beopt.load(tmp_path / f"{name}.npz").mdp.optimal_q
        assert q.astype(float) == pytest.approx(np.load(tmp_path / f"{name}.npy"))
