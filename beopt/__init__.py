"""An exact solver for the Bellman Eluder dimension and for the GOLF and OLIVE algorithms.

The public interface is the names in `__init__.pyi`. Each is imported on first use, so that
`import beopt` loads no solver.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("__version__", "catalogue", "spaces", "testing")]
