"""The commands catalogue, convert, schema and compile."""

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


def compile_kernels() -> None:
    """Compile the searches now, so that no later time limit pays for it."""
    import numpy as np

    from beopt._sequences.convex.tester import compile_convex_search
    from beopt._sequences.search.driver import compile_searches

    rng = np.random.default_rng(0)
    data = [(h, s, a, 0.5, t) for h, s, a in np.ndindex(3, 8, 2) for t in rng.integers(8, size=3)]
    with cli.live("compiling"):
        compile_searches()
        compile_convex_search()
        # This step is just too large for the interpreter.
        beopt.golf_step(beopt.TabularClass((3, 8, 2), 0, [3, 2, 1]), data, 0.1)
        beopt.golf_step(beopt.LinearClass(rng.integers(1, 9, (8, 2, 2)), 1, horizon=3), data, 9)
