"""Assertions and Hypothesis strategies for your own test suites.

The strategies need the `testing` extra.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from beopt import _errors
from beopt._instances import drawn as _drawn
from beopt._measures.dimension import api as _api
from beopt._measures.dimension.result import DimensionResult
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass, Problem
from beopt._theory.verify import Verification
from beopt._theory.verify import verify_bounds as _verify_bounds

__all__ = ["assert_bounds_hold", "assert_dimension", "problems", "scales", "tables"]


def assert_dimension(
    subject: Any, expected: int, eps: Any = None, *, prove: bool = False, **options: Any
) -> DimensionResult:
    """Fail, and show the evidence, unless the dimension is proven to be `expected`.

    `subject` is a `DimensionResult`; or, with `eps`, a `Problem` or a pair (mdp, functions) for the
    BE dimension, a class for the eluder dimension, or a table. `options` go to the solver.
    With `prove`, the checker must also accept a certificate of both bounds.

    >>> assert_dimension([[1, "1/2"], ["1/2", 1]], 2, eps="1/4", prove=True).value
    2
    """
    __tracebackhide__ = True
    if isinstance(subject, Problem):
        subject, eps = (subject.mdp, subject.functions), subject.eps if eps is None else eps
    if isinstance(subject, DimensionResult):
        result = subject
    elif isinstance(subject, tuple) and subject and isinstance(subject[0], MDP):
        result = _api.be_dimension(subject[0], subject[1], eps, **options)
    elif isinstance(subject, FunctionClass):
        result = _api.eluder_dimension(subject, eps, **options)
    else:
        result = _api.de_dimension(subject, eps, **options)
    if not result.lower == expected == result.upper:
        raise AssertionError(f"expected dimension {expected}, but:\n{result}")
    if prove:
        result = result.prove(time_limit=options.get("time_limit"))
        if result.proven_upper != expected:
            raise AssertionError(
                f"the dimension is {expected}, but the best proof of an upper bound "
                f"gives {result.proven_upper}"
            )
    return result


def assert_bounds_hold(
    mdp: MDP, functions: FunctionClass, eps: Any, *, allow_undecided: bool = False, **options: Any
) -> Verification:
    """Fail if a bound is violated or left undecided. `options` go to `verify_bounds`.

    >>> import beopt
    >>> problem = beopt.load("separation")
    >>> assert_bounds_hold(problem.mdp, problem.functions, "1/2", only=["be-vs-rank"]).violated
    ()
    """
    __tracebackhide__ = True
    checks = _verify_bounds(mdp, functions, eps, **{"rates": False, **options})
    if failed := checks.violated + (() if allow_undecided else checks.undecided):
        raise AssertionError("\n\n".join(map(str, failed)))
    return checks


def _strategies() -> Any:
    return _errors.import_extra("hypothesis.strategies", "testing")


def scales() -> Any:
    """Values of ε that tie with the entries of `tables` and `problems`.

    >>> from hypothesis import find
    >>> find(scales(), lambda eps: eps < 0.2)
    Fraction(1, 8)
    """
    return _strategies().sampled_from([Fraction(1, n) for n in (2, 4, 8, 3, 10)])


def tables(
    max_rows: int = 5, max_columns: int = 5, max_entry: int = 6, denominator: int = 4
) -> Any:
    """Lists of rows, with entries k/denominator for |k| ≤ max_entry. They are full of ties.

    >>> from hypothesis import find
    >>> find(tables(), lambda rows: len(rows[0]) == 2)
    [[Fraction(0, 1), Fraction(0, 1)]]
    """
    st = _strategies()
    entries = st.integers(-max_entry, max_entry).map(lambda k: Fraction(k, denominator))
    full_row = st.lists(entries, min_size=max_columns, max_size=max_columns)
    return st.builds(  # choosing among the columns lets any of them be shrunk away
        lambda rows, kept: [[row[j] for j in kept] for row in rows],
        st.lists(full_row, min_size=1, max_size=max_rows),
        st.lists(st.integers(0, max_columns - 1), min_size=1, unique=True),
    )


def problems(
    kind: str | Sequence[str] = ("finite", "product"),
    *,
    realizable: bool = False,
    complete: bool = False,
    max_horizon: int = 2,
    max_states: int = 2,
    max_actions: int = 2,
    max_count: int = 3,
) -> Any:
    """Small exact `Problem`s. `max_count` bounds the random functions, layers or features.

    `realizable` and `complete` enforce those assumptions. Otherwise either may hold or fail.
    The start is drawn too. To settle a conjecture, `beopt.refute` looks harder.

    >>> from hypothesis import find
    >>> find(problems("finite"), lambda problem: True).mdp.shape  # the simplest
    (1, 1, 1)
    """
    st = _strategies()
    kinds = [
        _errors.choice(k, "kind", _drawn.CLASS_KINDS)
        for k in ([kind] if isinstance(kind, str) else kind)
    ]

    @st.composite
    def problem(draw: Any) -> Problem:
        def integer(most: int) -> int:
            return draw(st.integers(0, most))

        def length(most: int) -> int:  # mostly the greatest, since small problems show little
            return min(1 + integer(12 * most), most)

        horizon = 1 + integer(max_horizon - 1)
        states, actions, count = map(length, (max_states, max_actions, max_count))
        chosen, shape = kinds[integer(len(kinds) - 1)], (horizon, states, actions)
        return _drawn.drawn_problem(
            integer, chosen, shape, count, realizable, complete, varied=True
        )

    return problem()
