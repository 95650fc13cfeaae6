"""The `beopt` command."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from beopt._cli import (
    certificates,
    compiling,
    dimensions,
    learners,
    measures,
    reports,
    sequence,
    sweeps,
    theory,
    tools,
)
from beopt._cli.common import start_clock
from beopt._cli.groups import expanded
from beopt._cli.outputs import Exit, say, show
from beopt._errors import InputError, InputWarning, MissingExtraError, SolverError
from beopt._model.measures import MEASURES
from beopt._solvers import background
from beopt._version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# A measure gets a command from its record, unless it has one of its own here.
_OWN_COMMANDS: dict[str, Callable[..., None]] = {"be": dimensions.dim, "eluder": dimensions.eluder}

app.command()(expanded(reports.report))
for _measure in MEASURES.values():
    _function = _OWN_COMMANDS.get(_measure.name) or measures.command_for(_measure)
    app.command(_measure.command, help=_measure.summary)(expanded(_function))
_COMMANDS: tuple[Callable[..., None], ...] = (
    measures.measures,
    dimensions.profile,
    sequence.sequence,
    theory.assumptions,
    learners.golf,
    learners.olive,
    reports.compare,
    reports.sample_complexity,
    theory.verify,
    certificates.check,
    certificates.checker,
    sweeps.sweep,
    tools.catalogue,
    tools.convert,
    tools.schema,
)
for _command in _COMMANDS:
    app.command()(expanded(_command))
app.command("compile")(compiling.compile_kernels)


def _print_version(wanted: bool) -> None:
    if wanted:
        show(f"beopt {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """An exact solver for the Bellman Eluder dimension, GOLF and OLIVE.

    Exit codes: 0 done, 1 a check failed, 2 bad input or a failed write,
    3 the answer is still open.
    """


def _complain(label: str, message: object) -> None:
    from beopt._render.text import printable

    say(f"{label}: {printable(str(message))}")


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Each distinct `InputWarning` becomes one line, without Python's file and source line."""
    seen: set[str] = set()
    show_other = warnings.showwarning

    def show_line(message: Any, category: type[Warning], *place: Any) -> None:
        if not issubclass(category, InputWarning):
            show_other(message, category, *place)
        elif (line := " ".join(str(message).splitlines())) not in seen:
            seen.add(line)
            _complain("warning", line)

    with warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = show_line  # type: ignore[assignment]
        yield


def main(arguments: list[str] | None = None) -> int:
    start_clock()
    try:
        with _plain_warnings():
            app(arguments, prog_name="beopt")
    except SystemExit as end:
        return int(end.code or 0)
    except (InputError, MissingExtraError, SolverError, MemoryError) as error:
        _complain("error", str(error) or "out of memory")
        return Exit.BAD_INPUT if isinstance(error, InputError | MissingExtraError) else Exit.OPEN
    except OSError as error:  # a library's own write, such as the help text on a full disk
        _complain("error", error)
        return Exit.BAD_INPUT
    return Exit.DONE


def _flush_streams() -> None:
    """Drop what could not be written, or Python tries again at exit and changes the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    code = main()
    _flush_streams()
    if background.busy():  # waiting for it would break the time limit
        say("note: native code was still at work; `beopt compile` builds the kernels once")
        os._exit(code)
    sys.exit(code)
