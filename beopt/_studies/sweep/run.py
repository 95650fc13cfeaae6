"""A grid of instances, scales, widths and seeds, which can be stopped and resumed."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any

from beopt._errors import InputError, InputWarning, choice, suggestion
from beopt._exact import limits
from beopt._exact.numbers import non_negative, whole
from beopt._formats import files
from beopt._formats.files import FilePath
from beopt._formats.models import load
from beopt._learners.parameters import beta_source
from beopt._model.measures import SWEEP_AXES, Option
from beopt._model.problem import Problem
from beopt._runtime.budget import Budget, Stop, thread_count
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, present, shortened
from beopt._studies.sweep import journal, workers
from beopt._studies.sweep.cells import Cell, cells_of
from beopt._studies.sweep.tasks import TASKS, Record
from beopt._studies.sweep.views import sweep_tables
from beopt._version import __version__


@dataclass(frozen=True)
class SweepResult(Displayable, Sequence[Record]):
    """A sequence of records, in the order of the grid. `pending` cells remain after Ctrl-C."""

    records: tuple[Record, ...]
    computed: int = 0
    pending: int = 0

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, position: Any) -> Any:
        return self.records[position]

    @property
    def failed(self) -> list[Record]:
        return [record for record in self.records if record["status"] == "failed"]

    def save_csv(self, path: FilePath) -> None:
        journal.write_csv(path, self.records)

    def __sections__(self) -> list[Section]:
        counts = f"{len(self)} results, {self.computed} of them new, {len(self.failed)} failed"
        resume = f"interrupted with {self.pending} cells to go; run it again to resume"
        errors = [f"{x['model']} {x['task']}: {x['error']}" for x in self.failed[:20]]
        return [Section(f"Sweep: {counts}", present(resume if self.pending else "", *errors))]

    def __details__(self) -> list[Section]:
        tables = [replace(table, rows=shortened(table.rows)) for table in self.__tables__()]
        return [*self.__sections__(), *tables]

    def __tables__(self) -> list[Section]:
        return sweep_tables(self.records)


def load_sweep(path: FilePath) -> SweepResult:
    """All the records of the results file that `sweep` wrote at `path`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = sweep(["separation"], f"{folder}/runs.jsonl", jobs=1)
    ...     [record["result"]["lower"] for record in load_sweep(f"{folder}/runs.jsonl")]
    [4]
    """
    with files.named(path), files.as_path(path).open("rb") as file:
        return SweepResult(tuple(journal.read_records(file)[0].values()))


def sweep(
    models: Any,
    path: FilePath,
    *,
    tasks: Any = "dim",
    eps: Any = None,
    beta: Any = None,
    seeds: Any = 0,
    family: Any = "greedy",
    kind: Any = "q",
    episodes: Any = 100,
    exact: bool = False,
    time_limit: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    retry_failed: bool = False,
    retry_older: bool = False,
    horizon: int | None = None,
    start: Any = None,
    unavailable: str = "error",
    decimal: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> SweepResult:
    """Run every cell of the grid that `path` does not hold yet, and append the results to it.

    `models` are files, built-in names or `Problem`s, or a dict of them by name. `tasks` are the
    commands of measures, such as "dim", "eluder" and "rank", or "golf", "olive" and "verify". Each
    axis is one value or a list, and a task is repeated only along the axes that it depends on.
    `options` are further axes, named as those tasks' arguments. `time_limit` is for each cell.
    Results from another version of beopt are kept, with a warning. `retry_older` computes those
    of older versions again. `horizon`, `start`, `unavailable` and `decimal` are passed to `load`
    for each model that is not a `Problem` already.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     results = sweep("separation", f"{folder}/runs.jsonl", eps=["1/2", 2], jobs=1)
    >>> [record["result"]["lower"] for record in results]
    [4, 0]
    """
    Budget(time_limit)
    chosen = _axis(tasks, "tasks", lambda task, name: choice(task, name, TASKS))
    axes = _option_axes({"eps": eps, "family": family, "kind": kind} | options, chosen) | {
        "beta": _axis(beta, "beta", _width),
        "seed": _axis(seeds, "seeds", lambda x, name: whole(x, name, least=0)),
        "episodes": _axis(episodes, "episodes", whole),
        "exact": [bool(exact)],
        "time_limit": [None if time_limit is None else float(time_limit)],
    }
    cores = thread_count(None) if jobs is None else whole(jobs, "jobs")
    reading = {"horizon": horizon, "start": start, "unavailable": unavailable, "decimal": decimal}
    grid = _grid(_problems(models, reading), chosen, axes)
    with journal.open_journal(path) as log:
        done = {
            key: record
            for key, record in log.records.items()
            if key in grid
            and not (retry_failed and record["status"] == "failed")
            and not (retry_older and _is_older(journal.version_of(record)))
        }
        _warn_of_other_versions(path, done.values())
        todo, computed = [cell for key, cell in grid.items() if key not in done], 0
        report = progress or (lambda finished, total: None)
        report(len(grid) - len(todo), len(grid))
        results = (
            workers.on_cluster(todo, scheduler)
            if scheduler
            else workers.on_this_machine(todo, cores)
        )
        with suppress(KeyboardInterrupt), closing(results):
            for record in results:
                if (record["result"] or {}).get("stop") == Stop.INTERRUPTED:
                    break  # the solver caught Ctrl-C, and its cell is to be run again
                with files.named(path):
                    log.append(record)
                computed += 1
                report(len(grid) - len(todo) + computed, len(grid))
        records = tuple(log.records[key] for key in grid if key in log.records)
    return SweepResult(records, computed, len(todo) - computed)


def _option_axes(given: dict[str, Any], tasks: list[str]) -> dict[str, list[Any]]:
    """The axes that have a record. An `eps` of None stands for each model's own."""
    used = {axis for task in tasks for axis in TASKS[task].axes}
    for name in given:
        if name not in SWEEP_AXES:
            raise TypeError(f"sweep() has no argument {name!r}; {suggestion(name, SWEEP_AXES)}")
        if SWEEP_AXES[name].since > 1 and name not in used:
            raise InputError(f"{name} does not apply to the task {' or '.join(tasks)}")
    for name in sorted(used & SWEEP_AXES.keys() - given.keys()):
        if SWEEP_AXES[name].needed:
            raise InputError(f"{name} is needed")

    def check(option: Option, value: Any, name: str) -> Any:
        return None if value is None and option.default is None else option.check(value, name)

    return {name: _axis(given[name], name, partial(check, SWEEP_AXES[name])) for name in given}


def _grid(
    problems: list[tuple[str, Problem]], tasks: list[str], axes: dict[str, list[Any]]
) -> dict[str, Cell]:
    grid: dict[str, Cell] = {}
    for name, problem in problems:
        scales = [scale or problem.eps for scale in axes["eps"]]
        if None in scales and any("eps" in TASKS[task].axes for task in tasks):
            raise InputError(f"eps is needed, since {name} suggests none")
        grid |= {cell.key: cell for cell in cells_of(name, problem, tasks, axes | {"eps": scales})}
        limits.at_most(len(grid), limits.SWEEP_CELLS, "the number of cells")
    return grid


def _is_older(version: str) -> bool:
    theirs, ours = (list(map(int, re.findall("[0-9]{1,9}", v))) for v in (version, __version__))
    return theirs[:3] < ours[:3]


def _warn_of_other_versions(path: FilePath, kept: Iterable[Record]) -> None:
    for version, count in Counter(map(journal.version_of, kept)).items():
        if version == __version__:
            continue
        message = f"{path}: kept {count} result{'s' * (count > 1)} from beopt {version}, "
        if _is_older(version):
            message += f"which is older than this {__version__}; --retry-older computes them again"
        else:
            message += f"while this is {__version__}"
        warnings.warn(message, InputWarning, stacklevel=3)


def _listed(given: Any) -> list[Any]:
    single = isinstance(given, str | PathLike) or not isinstance(given, Iterable)
    if isinstance(given, range):
        limits.at_most(
            len(given[: limits.SWEEP_CELLS + 1]), limits.SWEEP_CELLS, "the number of cells"
        )
    return [given] if single else list(given)


def _axis(given: Any, name: str, check: Callable[[Any, str], Any]) -> list[Any]:
    if not (values := _listed(given)):
        raise InputError(f"{name} is empty")
    return list(dict.fromkeys(check(value, name) for value in values))


def _width(beta: Any, name: str) -> Any:
    if (source := beta_source(beta)) == "given":
        return non_negative(beta, name)
    return None if source == "default" else source


def _problems(models: Any, reading: dict[str, Any]) -> list[tuple[str, Problem]]:
    named = (
        models.items()
        if isinstance(models, Mapping)
        else [(None, model) for model in _listed(models)]
    )
    if not named:
        raise InputError("models is empty")
    return [
        (str(name or model.name or f"model {i}"), model)
        if isinstance(model, Problem)
        else (str(name or model), load(model, **reading))
        for i, (name, model) in enumerate(named)
    ]
