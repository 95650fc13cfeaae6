"""The commands check and checker."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs
from beopt._cli.outputs import Exit, finish


def check(
    certificate: Annotated[Path, Argument(help="A file written by --certificate.")],
    reading: inputs.Reading,
    model: Annotated[
        str | None, Option(help="Confirm that the certificate is about this model or table.")
    ] = None,
    as_json: cli.Json = False,
) -> None:
    """Recheck a certificate's bounds from the definition, in fractions."""
    if model is None:
        inputs.refuse("a check without --model", **reading)
    problem = None if model is None else inputs.table_or_model(model, **reading)
    result = beopt.check_certificate(certificate, problem=problem)
    finish(result, as_json, Exit.DONE if result else Exit.FAILED, lambda: vars(result))


def checker(file: Annotated[Path, Argument(help="The Python file to write.")]) -> None:
    """Write the checker as one file, which runs without beopt."""
    if file.suffix != ".py":
        raise beopt.InputError(f"{file}: this file must end in .py")
    beopt.save_checker(file)
    finish(f"Wrote {file}. Run it with: python {file} CERTIFICATE", as_json=False)
