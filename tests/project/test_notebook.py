"""The tutorial notebook runs. It is here so that it meets both generations of ArviZ."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_notebook_runs_and_draws(real, tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "catalina.ipynb", 4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert "pareto_k" in str(outputs)
