"""The command check."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import beopt
from beopt._cli import common as cli
from beopt._cli.outputs import Exit, finish


def check(
    certificate: Annotated[Path, Argument(help="A file written by --certificate.")],
    as_json: cli.Json = False,
) -> None:
    """Recheck a certificate's lower bound from the definition, in fractions."""
    result = beopt.check_certificate(certificate)
    finish(result, as_json, Exit.DONE if result else Exit.FAILED, lambda: vars(result))
