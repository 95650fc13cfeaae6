"""Threads for native work that a time limit or Ctrl-C must be able to leave behind."""

import atexit
import threading
from collections.abc import Callable

_threads: list[threading.Thread] = []


def start(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    _threads[:] = [*filter(threading.Thread.is_alive, _threads), thread]
    thread.start()
    return thread


def busy() -> bool:
    return any(thread.is_alive() for thread in _threads)


@atexit.register
def _finish() -> None:
    """Native code may crash if the interpreter shuts down under it."""
    for thread in _threads:
        thread.join()
