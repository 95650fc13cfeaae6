"""Runs cells on this machine or on a Dask cluster, and gives back records as they finish."""

import os
import threading
import time
import warnings
from collections.abc import Generator
from contextlib import suppress

from beopt._errors import InputError, import_extra
from beopt._studies.sweep.cells import Cell, Record, run_cell

_DIED = "the worker died while it ran this cell"
_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.2


def _end_with(sweep_pid: int) -> None:
    """Run in each new worker. A sweep that is killed has no chance to stop its workers itself."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            sweep = psutil.Process(sweep_pid)
            while sweep.is_running() and sweep.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_this_machine(cells: list[Cell], jobs: int) -> Generator[Record, None, None]:
    from joblib import Parallel, delayed
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    waiting, alone = {cell.key: cell for cell in cells}, 0
    while waiting:
        batch = list(waiting.values())[: 1 if alone else None]
        results = Parallel(
            jobs,
            return_as="generator_unordered",
            batch_size=1,
            initializer=_end_with,
            initargs=(os.getpid(),),
        )(map(delayed(run_cell), batch))
        try:
            for record in results:
                del waiting[record["key"]]
                yield record
            alone = max(0, alone - 1)
        except TerminatedWorkerError:
            if alone:
                yield waiting.pop(batch[0].key).record(None, _DIED)
            # A dead worker takes the pool with it. Running cells alone finds the cause.
            alone = alone - 1 if alone else jobs + 1
        finally:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # joblib mourns the tasks that Ctrl-C cancels
                results.close()


def on_cluster(cells: list[Cell], address: str) -> Generator[Record, None, None]:
    """The scheduler gives a dead worker's cells to the others."""
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"scheduler: cannot connect to {address}: {error}") from None
    with client:
        futures = {client.submit(run_cell, cell, pure=False): cell for cell in cells}
        for future in distributed.as_completed(list(futures), loop=client.loop):
            cell = futures.pop(future)
            if future.cancelled():
                raise InputError(f"scheduler: lost {address}; run the sweep again to resume")
            try:
                record = future.result()
            except distributed.KilledWorker:
                record = cell.record(None, _DIED)
            except Exception as error:
                record = cell.record(None, f"{type(error).__name__}: {error}")
            yield record
