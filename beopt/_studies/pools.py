"""Worker processes on this machine, and the connection to a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from beopt._errors import InputError, import_extra

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.2


def _end_with(parent_pid: int) -> None:
    """Run in each new worker. A parent that is killed has no chance to stop its workers itself."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def local_results(calls: Iterable[Any], jobs: int, *, ordered: bool) -> Iterator[Iterator[Any]]:
    """The results of joblib's delayed `calls`. Leaving the block cancels the rest."""
    from joblib import Parallel

    results = Parallel(
        jobs,
        return_as="generator" if ordered else "generator_unordered",
        batch_size=1,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )(calls)
    try:
        yield results
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib mourns the tasks that are cancelled
            results.close()


def cluster_client(address: str) -> Any:
    distributed = import_extra("distributed", "dask")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"scheduler: cannot connect to {address}: {error}") from None
