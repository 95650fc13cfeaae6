"""Pyomo models as LP and MPS files."""

from typing import Any

from beopt._errors import InputError
from beopt._formats import files
from beopt._formats.files import FilePath


def write_model(model: Any, path: FilePath) -> None:
    """Write the model of `dimension_model` or `olive_model`, as LP or MPS by the suffix.

    >>> import beopt, os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_model(beopt.dimension_model([[1, 0], [0, 1]], "1/2"), f"{folder}/table.lp")
    ...     os.listdir(folder)
    ['table.lp']
    """
    from pyomo.opt import ProblemFormat

    forms = {".lp": ProblemFormat.cpxlp, ".mps": ProblemFormat.mps}
    with files.replacing(path) as temporary:
        if (form := forms.get(temporary.suffix.lower())) is None:
            raise InputError("a program file ends in .lp or .mps")
        model.write(str(temporary), format=form, io_options={"symbolic_solver_labels": True})
