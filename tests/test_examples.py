"""Every file in examples/ runs, at a small size, and says what it promises."""

import runpy
import sys
from functools import partial

import nbformat
import pytest
import reference
from nbclient import NotebookClient

import beopt

FOLDER = reference.ROOT / "examples"
EXPECTED = {
    "clipped_linear_closure.py": "complete is True, and the BE dimension is 6",
    "frozen_lake.py": "is at least 3",
    "golf_and_olive.py": "regret 10000 after 10,000 episodes\nOLIVE has suboptimality 0",
    "golf_on_a_linear_mdp.py": "Q* is in the set",
    "linear_growth.py": "d = 4: 4 8 12 16 20 24 28",
    "paper_figures.py": "Wrote riverswim.pdf",
    "refute_a_conjecture.py": "beopt verify be_at_most_eluder.toml",
    "tightness.py": "policy-loss            1.000",
}
ARGUMENTS = {"paper_figures.py": ["--quick"], "tightness.py": ["12"]}
# These scripts take no size, so the call that takes their time is shortened.
SHORTENED = {
    "clipped_linear_closure.py": ("report", {"episodes": 50, "profile": False}),
    "golf_on_a_linear_mdp.py": ("golf", {"episodes": 8}),
}


def call_with(overrides, function, *arguments, **options):
    return function(*arguments, **options | overrides)


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.py")))
def test_every_script_runs(name, cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *ARGUMENTS.get(name, ())])
    if name in SHORTENED:
        function, overrides = SHORTENED[name]
        monkeypatch.setattr(
            beopt, function, partial(call_with, overrides, getattr(beopt, function))
        )
    runpy.run_path(str(FOLDER / name), run_name="__main__")
    assert EXPECTED[name] in capsys.readouterr().out
    if name == "paper_figures.py":
        assert sorted(file.suffix for file in tmp_path.iterdir()) == [".pdf"] * 3 + [".tex"]
    if name == "refute_a_conjecture.py":
        assert cli("verify", tmp_path).code == 0


def test_the_tutorial_runs_from_a_model_to_a_proof_and_a_figure(tmp_path):
    notebook = nbformat.read(FOLDER / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if "text" in output] == [
        "proven: 2 ≤ dimension ≤ 2\n"
    ]
    shown = [output.data for output in outputs if "data" in output]
    assert sum("image/png" in data for data in shown) == 2
    assert all("image/png" in data or "text/html" in data for data in shown)
    assert (tmp_path / "regret.pdf").exists()
