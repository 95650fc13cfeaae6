import nbformat
import reference
from nbclient import NotebookClient


def test_the_tutorial_runs_from_a_model_to_a_proof_and_a_figure(tmp_path):
    notebook = nbformat.read(reference.ROOT / "examples" / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if "text" in output] == [
        "proven: 2 ≤ dimension ≤ 2\n"
    ]
    shown = [output.data for output in outputs if "data" in output]
    assert sum("image/png" in data for data in shown) == 2
    assert all("image/png" in data or "text/html" in data for data in shown)
    assert (tmp_path / "regret.pdf").exists()
