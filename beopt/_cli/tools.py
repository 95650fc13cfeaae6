"""The commands catalogue, convert and schema."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs
from beopt._cli.outputs import check_outputs, finish, show


def catalogue(as_json: cli.Json = False) -> None:
    """List the built-in instances."""
    entries = {
        name: {
            "description": beopt.catalogue.describe(name),
            "parameters": beopt.catalogue.parameters(name),
        }
        for name in beopt.catalogue.names()
    }
    lines = []
    for name in entries:
        defaults = ",".join(
            f"{k}={str(v).lower()}" for k, v in beopt.catalogue.parameters(name).items()
        )
        lines += [f"{name}:{defaults}".rstrip(":"), f"    {beopt.catalogue.describe(name)}"]
    finish("\n".join(lines), as_json, fields=lambda: entries)


def convert(
    model: cli.Model,
    out: Annotated[Path, Argument(help="A .json, .toml or .npz file, or a .csv transition list.")],
    reading: inputs.ModelReading,
) -> None:
    """Save any model as a file, exactly. A transition list holds the MDP alone."""
    check_outputs([model], {"OUT": out})
    beopt.save(out, beopt.load(model, **reading))


def schema() -> None:
    """Print the JSON Schema of model files."""
    show(json.dumps(beopt.model_schema(), indent=1, ensure_ascii=False))
