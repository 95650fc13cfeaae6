"""Finite sets of small instances, for `beopt.refute` and `beopt.maximise` to search.

Every size is a maximum. A space can also be listed, from the smallest size up:

>>> [table.tolist() for table in tables(1, 1, ["1/2", 0])]
[[[Fraction(0, 1)]], [[Fraction(1, 2)]]]
"""

import math
from typing import Any

from beopt import _errors
from beopt._exact import limits as _limits
from beopt._exact import numbers as _numbers
from beopt._studies.conjectures import problem_space as _problems
from beopt._studies.conjectures import space as _space
from beopt._studies.conjectures import table_space as _tables
from beopt._studies.conjectures.space import Space

__all__ = ["Space", "problems", "tables"]

_MOST_CELLS = 1_024


def tables(
    rows: int = 4,
    columns: int = 4,
    values: Any = (0, 1, 2),
    rank: int | None = None,
    *,
    up_to_relabelling: bool = False,
) -> Space:
    """Every `Table` with at most `rows` rows and `columns` columns, and entries among `values`.

    `rank` keeps those of at most that rank. `up_to_relabelling` is your promise that the order of
    rows and columns does not matter: it lists few tables for each way of reordering them.

    >>> sum(1 for _ in tables(2, 2, [0, 1])), sum(1 for _ in tables(2, 2, [0, 1], rank=1))
    (26, 20)
    """
    return _tables.TableSpace(
        _largest(rows=rows, columns=columns),
        _space.value_grid(values, "values"),
        _rank(rank),
        _flag(up_to_relabelling, "up_to_relabelling"),
    )


def problems(
    states: int = 2,
    actions: int = 2,
    horizon: int = 2,
    functions: int = 3,
    realizable: bool = False,
    complete: bool = False,
    *,
    rank: int | None = None,
    values: Any = (-1, "-1/2", 0, "1/2", 1),
    rewards: Any = (0, "1/2", 1),
    denominator: int = 2,
    up_to_relabelling: bool = False,
) -> Space:
    """Every `Problem` up to these sizes whose class is a list of at most `functions` functions.

    Rewards are among `rewards`, and the functions' entries among `values`. The probabilities of
    the start and of the transitions are multiples of 1/`denominator`.

    With `realizable`, one function is Q*, whatever its entries. With `complete`, the class is
    complete, and a layer may be the backup of any layer of the next step. False means that the
    property may hold or fail. `rank` keeps the problems of at most that Bellman rank.
    `up_to_relabelling` is your promise that the order of states and of functions does not matter.
    Actions are never reordered, since their order breaks ties.

    >>> next(iter(problems(realizable=True))).functions
    FiniteClass(1 functions, shape=(1, 1, 1))
    """
    _limits.at_most(_numbers.whole(denominator, "denominator"), 16, "denominator")
    return _problems.ProblemSpace(
        _largest(horizon=horizon, states=states, actions=actions, functions=functions),
        _space.value_grid(values, "values"),
        _space.value_grid(rewards, "rewards"),
        int(denominator),
        _problems.Requirements(
            _flag(realizable, "realizable"), _flag(complete, "complete"), _rank(rank)
        ),
        _flag(up_to_relabelling, "up_to_relabelling"),
    )


def _largest(**lengths: Any) -> tuple[int, ...]:
    size = tuple(_numbers.whole(length, name) for name, length in lengths.items())
    _limits.at_most(math.prod(size), _MOST_CELLS, " × ".join(lengths))
    return size


def _rank(rank: Any) -> int | None:
    return None if rank is None else _numbers.whole(rank, "rank", least=0)


def _flag(flag: Any, name: str) -> bool:
    if not isinstance(flag, bool):
        raise _errors.InputError(f"{name} must be true or false, got {_errors.brief(flag)}")
    return flag
