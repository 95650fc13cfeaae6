"""Runs cells on this machine or on a Dask cluster, and gives back records as they finish."""

from collections.abc import Generator

from beopt._errors import InputError, import_extra
from beopt._studies import pools
from beopt._studies.sweep.cells import Cell, Record, run_cell

_DIED = "the worker died while it ran this cell"


def on_this_machine(cells: list[Cell], jobs: int) -> Generator[Record, None, None]:
    from joblib import delayed
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    waiting, alone = {cell.key: cell for cell in cells}, 0
    while waiting:
        batch = list(waiting.values())[: 1 if alone else None]
        calls = map(delayed(run_cell), batch)
        try:
            with pools.local_results(calls, jobs, ordered=False) as records:
                for record in records:
                    del waiting[record["key"]]
                    yield record
            alone = max(0, alone - 1)
        except TerminatedWorkerError:
            if alone:
                yield waiting.pop(batch[0].key).record(None, _DIED)
            # A dead worker takes the pool with it. Running cells alone finds the cause.
            alone = alone - 1 if alone else jobs + 1


def on_cluster(cells: list[Cell], address: str) -> Generator[Record, None, None]:
    """The scheduler gives a dead worker's cells to the others."""
    distributed = import_extra("distributed", "dask")
    with pools.cluster_client(address) as client:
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
