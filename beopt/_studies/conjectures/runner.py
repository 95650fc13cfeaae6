"""Runs a search's tasks here, on local workers or on a cluster, until it ends or is stopped."""

import _thread
import pickle
import signal
import threading
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from beopt._errors import InputError, InputWarning, import_extra
from beopt._runtime.budget import Budget, Stop
from beopt._studies import pools
from beopt._studies.conjectures.search import Search
from beopt._studies.conjectures.space import Space
from beopt._studies.conjectures.tasks import Score, Tally, Task

Tallies = Generator[Tally, None, None]

_ALONE_SECONDS = 1  # about what starting workers costs, so a short search never starts them
_GRACE_SECONDS = 1  # past the limit, for the instances in hand
_HOPELESS_ERRORS = 200  # with no instance scored, the fault is in the function itself


class WorkerDied(Exception):
    pass


def _run_elsewhere(task: Task, space: Space, score: Score, seconds: float) -> Tally:
    return task.run(space, score, Budget(seconds))


class Runner:
    def __init__(self, space: Space, score: Score, budget: Budget, jobs: int) -> None:
        self._space, self._score, self._budget, self._jobs = space, score, budget, jobs
        self._client: Any = None
        self._waiting = False  # for a tally, so that being interrupted loses nothing else

    def run(self, search: Search, scheduler: str | None, report: Callable[[], None]) -> None:
        """`budget.stop` then says why the search was cut short, if it was."""
        with ExitStack() as stack:
            if scheduler:
                self._client = stack.enter_context(pools.cluster_client(scheduler))
            stack.enter_context(self._interruptible())
            try:
                for tasks in search.rounds():
                    self._run_round(search, tasks, report)
                    if self._budget.stop:
                        return
            except KeyboardInterrupt:
                self._stop(Stop.INTERRUPTED)
            except WorkerDied:
                self._stop(Stop.SOLVER_FAILURE)

    def _run_round(self, search: Search, tasks: list[Task], report: Callable[[], None]) -> None:
        with closing(self._tallies(tasks)) as tallies:
            for task in tasks:
                if search.calls == search.error_count >= _HOPELESS_ERRORS:
                    self._stop(Stop.SOLVER_FAILURE)
                if self._budget.stop:
                    return
                self._waiting = True
                try:
                    tally = next(tallies)
                finally:
                    self._waiting = False
                search.record(task, tally)
                report()
                if tally.interrupted:
                    self._stop(Stop.INTERRUPTED)
                elif tally.out_of_time:
                    self._stop(Stop.TIME_LIMIT)
                if tally.refuted:
                    return
            next(tallies, None)  # joblib keeps its workers only if it is read to the end

    def _stop(self, reason: Stop) -> None:
        self._budget.stop = self._budget.stop or reason

    def _tallies(self, tasks: list[Task]) -> Tallies:
        """One for each task, in order."""
        if self._client:
            yield from self._on_cluster(tasks)
            return
        done = 0
        while done < len(tasks):
            if self._jobs > 1 and len(tasks) > done + 1 and self._budget.elapsed > _ALONE_SECONDS:
                with closing(self._on_workers(tasks[done:])) as tallies:
                    for tally in tallies:
                        done += 1
                        yield tally
            else:
                done += 1
                yield tasks[done - 1].run(self._space, self._score, self._budget)

    def _arguments(self, task: Task) -> tuple[Task, Space, Score, float]:
        return task, self._space, self._score, self._budget.remaining

    def _on_workers(self, tasks: list[Task]) -> Tallies:
        from joblib import delayed
        from joblib.externals.loky.process_executor import TerminatedWorkerError

        calls = (delayed(_run_elsewhere)(*self._arguments(task)) for task in tasks)
        try:
            with pools.local_results(calls, self._jobs, ordered=True) as tallies:
                for tally in tallies:  # noqa: UP028 - the block must be the one to close them
                    yield tally
        except TerminatedWorkerError:
            raise WorkerDied from None
        except (pickle.PicklingError, BrokenExecutor):
            self._jobs = 1
            message = "the function cannot be sent to other processes, so one core is used"
            warnings.warn(message, InputWarning, stacklevel=2)

    def _on_cluster(self, tasks: list[Task]) -> Tallies:
        distributed = import_extra("distributed", "dask")
        futures = [
            self._client.submit(_run_elsewhere, *self._arguments(task), pure=False)
            for task in tasks
        ]
        try:
            for future in futures:
                while not future.done():  # short waits let the time limit and Ctrl-C through
                    with suppress(TimeoutError):
                        future.result(timeout=0.2)
                yield future.result()
        except (distributed.KilledWorker, CancelledError):
            raise WorkerDied from None
        except (ImportError, AttributeError, pickle.PickleError) as error:
            raise InputError(f"scheduler: its workers cannot load the function: {error}") from None

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Note Ctrl-C even if a solver in the claim catches it, and end a claim that runs late."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def on_signal(*_: Any) -> None:
            self._stop(Stop.INTERRUPTED)
            if self._waiting:
                raise KeyboardInterrupt

        def on_time() -> None:
            self._stop(Stop.TIME_LIMIT)
            _thread.interrupt_main()

        before = signal.signal(signal.SIGINT, on_signal)
        seconds = min(self._budget.remaining + _GRACE_SECONDS, threading.TIMEOUT_MAX)
        alarm = threading.Timer(seconds, on_time)
        alarm.start()
        try:
            yield
        finally:
            alarm.cancel()
            alarm.join()
            signal.signal(signal.SIGINT, before or signal.SIG_DFL)
