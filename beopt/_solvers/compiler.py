"""Kernels: plain Python functions over arrays, compiled by numba once that pays.

A small question is answered by the interpreter before numba could even be imported. Compiling
happens in a thread, so that a time limit and Ctrl-C hold on first use too.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from beopt._solvers import background
from beopt._solvers.references import by_reference

__all__ = ["Kernel", "by_reference", "inlined"]

_Function = TypeVar("_Function", bound=Callable[..., Any])

_INTERPRETED_SECONDS = 0.6  # about the cost of loading a cached kernel
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def inlined(function: _Function) -> _Function:
    """Mark a function that kernels call. It must not allocate."""
    _unregistered.append(function)
    return function


class Kernel:
    """`function`, to be compiled. `reads` are the modules outside its folder that it depends on.

    If its loops are short or use `lanes`, then `vectorise=False` saves much time in compiling.
    """

    patience: float | None = 0.05  # seconds that `ready` waits for the compiler; None is no limit

    def __init__(
        self, function: Callable[..., Any], reads: Sequence[ModuleType] = (), vectorise: bool = True
    ) -> None:
        self._function, self._reads, self._vectorise = function, reads, vectorise
        self._compiled: Any = None
        self._thread: threading.Thread | None = None
        self._failure: BaseException | None = None
        self._interpreted = 0.0

    @property
    def compiled(self) -> bool:
        return self._compiled is not None

    def ready(self, example: tuple[Any, ...], small: bool) -> bool:
        """Whether to call the kernel now. If not, it is being compiled for such arguments."""
        if self.compiled or (small and self._interpreted < _INTERPRETED_SECONDS):
            return True
        if self._thread is None:
            self._thread = background.start(lambda: self._compile(example))
        self._thread.join(self.patience)
        if self._failure:
            raise self._failure
        return self.compiled

    def __call__(self, *args: Any) -> Any:
        if self._compiled:
            return self._compiled(*args)
        started = time.monotonic()
        status = self._function(*args)
        self._interpreted += time.monotonic() - started
        return status

    def _compile(self, example: tuple[Any, ...]) -> None:
        try:
            with _lock:
                self._compiled = _compile(self._function, self._reads, self._vectorise, example)
        except BaseException as error:  # raised again in the thread that waits
            self._failure = error


def _compile(
    function: Callable[..., Any],
    reads: Sequence[ModuleType],
    vectorise: bool,
    example: tuple[Any, ...],
) -> Any:
    import numba
    from numba.core.compiler_lock import global_compiler_lock
    from numba.extending import register_jitable

    from beopt._solvers import lanes_llvm, references_llvm  # noqa: F401

    # Without the runtime there is no reference counting, which would dominate the inner loops.
    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    while _unregistered:
        register_jitable(forceinline=True, **options)(_unregistered.pop())
    function.__qualname__ = f"{function.__name__}_{_source_digest(function, reads)}"
    signature = tuple(map(numba.typeof, example))
    with global_compiler_lock:  # so that no code of the user's is compiled with our setting
        usual = numba.config.LOOP_VECTORIZE
        numba.config.LOOP_VECTORIZE = usual and vectorise
        try:
            return numba.njit(signature, cache=True, nogil=True, **options)(function)
        except Exception:  # the cache is unwritable or damaged; any other fault happens again
            return numba.njit(signature, nogil=True, **options)(function)
        finally:
            numba.config.LOOP_VECTORIZE = usual


def _source_digest(function: Callable[..., Any], reads: Sequence[ModuleType]) -> str:
    """numba watches only the kernel's own file, and would load stale code after an upgrade."""
    here = Path(__file__)
    own = Path(function.__code__.co_filename).parent.glob("*.py")
    shared = [here, here.with_name("lanes.py"), *here.parent.glob("*_llvm.py")]
    paths = sorted([*own, *shared, *(Path(str(module.__file__)) for module in reads)])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
