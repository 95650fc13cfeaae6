"""Built-in instances, all in exact rationals.

>>> problem = get("separation", m=30)
>>> [(known.quantity, known.value) for known in problem.known]
[('be', 4), ('be', 4), ('eluder', 29), ('rank', 30)]

Wherever a model file is accepted, so is a name with parameters, such as `separation:m=30`.
"""

import inspect as _inspect
from collections.abc import Callable
from dataclasses import replace as _replace
from functools import cache as _cache
from typing import Any

from beopt import _errors
from beopt._instances import coverage as _coverage
from beopt._instances import drawn as _drawn
from beopt._instances import mdps as _mdps
from beopt._instances import shaped as _shaped
from beopt._instances import tables as _tables
from beopt._model.problem import Problem

__all__ = ["describe", "get", "names", "parameters"]

_BUILDERS: dict[str, Callable[..., Problem]] = {
    "frozen-lake": _mdps.frozen_lake,
    "riverswim": _mdps.riverswim,
    "combination-lock": _mdps.combination_lock,
    "linear-mdp": _drawn.linear_mdp,
    "block-mdp": _mdps.block_mdp,
    "incomplete": _mdps.incomplete,
    "generalised-linear": _tables.generalised_linear,
    "random": _drawn.random_problem,
    "separation": _tables.separation,
    "separation-realizable": _tables.separation_realizable,
    "singletons": _tables.singletons,
    "thresholds": _tables.thresholds,
    "parities": _tables.parities,
    "moving-base": _tables.moving_base,
    "raised-scale": _tables.raised_scale,
    "common-scale": _tables.common_scale,
    "float-tie": _tables.float_tie,
    "linear-basis": _tables.linear_basis,
    "linear-halving": _tables.linear_halving,
    "linear-axes": _tables.linear_axes,
    "coverability-separation": _coverage.coverability_separation,
    "uneven-box": _shaped.uneven_box,
    "one-norm": _shaped.one_norm,
    "bounded-lines": _shaped.bounded_lines,
    "aggregation": _shaped.aggregation,
    "monotone": _shaped.monotone,
    "lipschitz": _shaped.lipschitz,
    "clipped-linear": _shaped.clipped_linear,
    "families": _shaped.families,
}


def names() -> list[str]:
    """The names that `get` takes.

    >>> names()[:2]
    ['frozen-lake', 'riverswim']
    """
    return list(_BUILDERS)


_signature = _cache(_inspect.signature)


def _builder(name: str) -> Callable[..., Problem]:
    return _BUILDERS[_errors.choice(name, "instance", _BUILDERS)]


def describe(name: str) -> str:
    """One line on the instance called `name`.

    >>> describe("aggregation")
    'State aggregation: the dimensions count the groups, not the states.'
    """
    return (_builder(name).__doc__ or "").partition("\n")[0]


def parameters(name: str) -> dict[str, Any]:
    """The parameters of the instance called `name`, with their defaults.

    >>> parameters("aggregation")
    {'states': 6, 'groups': 2, 'actions': 2}
    """
    return {key: p.default for key, p in _signature(_builder(name)).parameters.items()}


def get(name: str, /, **values: Any) -> Problem:
    """The instance called `name`, with its known answers in `.known`.

    `values` replace the defaults of its `parameters`.

    >>> problem = get("aggregation", groups=3)
    >>> problem.name, problem.known[0].value
    ('aggregation:groups=3', 6)
    """
    known = parameters(name)
    for key in values:
        if key not in known:
            hint = _errors.suggestion(key, known) if known else "it has none"
            raise _errors.InputError(f"{name}: unknown parameter {_errors.brief(key)}; {hint}")
    title = name + (":" + ",".join(f"{k}={v}" for k, v in values.items()) if values else "")
    return _replace(_builder(name)(**values), name=title, description=describe(name))
