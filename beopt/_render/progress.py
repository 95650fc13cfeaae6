"""Progress and other notes on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from beopt._runtime import budget

_QUIET_SECONDS = 1.0
_LINE_SECONDS = 5.0


def say(message: str) -> None:
    """A line on standard error. A log that cannot be written must not cost the answer."""
    with suppress(OSError):
        print(message, file=sys.stderr, flush=True)


@contextmanager
def live(task: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Progress on standard error: a live bar on a terminal, and a line now and then elsewhere."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
        ) as bar:
            handle = bar.add_task(task, total=total)
            yield lambda text, done=None, total=None: bar.update(
                handle, description=f"{task}: {text}", completed=done, total=total
            )
        return
    due = budget.clock() + _QUIET_SECONDS

    def update(text: str, done: int | None = None, total: int | None = None) -> None:
        nonlocal due
        if budget.clock() >= due:
            say(f"{task}: {text}")
            due = budget.clock() + _LINE_SECONDS

    yield update
