"""The three dimensions."""

from typing import Any

from beopt._errors import InputError
from beopt._exact import table as tables
from beopt._exact.numbers import ONE, index, positive
from beopt._exact.table import Table, as_table
from beopt._measures.dimension.question import Question
from beopt._measures.dimension.result import DimensionResult
from beopt._measures.dimension.solving import solve as solve
from beopt._model.classes.structure import FunctionClass
from beopt._model.families import Family, checked_family
from beopt._model.mdp import MDP
from beopt._model.measures import OPTIONS
from beopt._model.problem import Problem, check_problem
from beopt._runtime.budget import Budget
from beopt._sequences.sequence import Convention
from beopt._sequences.stage import Progress


def de_dimension(
    table: Any,
    eps: Any,
    method: str = "auto",
    time_limit: float | None = None,
    *,
    norm: int = 2,
    scale: str = "common",
    threads: int | None = None,
    progress: Progress | None = None,
) -> DimensionResult:
    """The distributional eluder dimension of table[i][j] = E_{μ_j} g_i.

    It is the greatest n with columns μ_1..μ_n, rows g_1..g_n and one common ε′ ≥ ε such that
    Σ_{j<i} (E_{μ_j} g_i)² ≤ ε′² and |E_{μ_i} g_i| > ε′ for every i.

    Args:
        table: A `Table`, an array, a data frame or a list of rows.
        eps: The scale ε > 0, as a number or as text such as "1/3".
        method: "auto" or "search" for the exact search, or "milp" for HiGHS. For a continuous
            class, "cvxpy" is the same search with every test of independence solved by cvxpy.
        time_limit: Seconds, after which the result may have `lower < upper`.
        norm: 2, or 1 to ask for Σ_{j<i} |E_{μ_j} g_i| ≤ ε′ instead.
        scale: "common", "fixed" for ε′ = ε, or "each" for an ε′_i ≥ ε for each element.
        threads: For the search. The default is the number of cores, up to 8.
        progress: Called with the lower and the upper bound whenever one moves.

    >>> de_dimension([[1, "1/2"], ["1/2", 1]], "1/4").value
    2
    >>> de_dimension([[1, "1/2"], ["1/2", 1]], "1/4", scale="fixed").value
    1
    """
    budget = Budget(time_limit)
    return solve(table_question(table, norm, scale), eps, method, budget, threads, progress)


def eluder_dimension(
    values: Any,
    eps: Any,
    method: str = "auto",
    time_limit: float | None = None,
    *,
    norm: int = 2,
    scale: str = "common",
    base: int | str | None = None,
    by_step: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> DimensionResult:
    """The eluder dimension: `de_dimension` of all differences f − g on the points.

    Args:
        values: A table with values[i][x] = f_i(x), or a function class, for which the answer is
            the maximum over steps. Given a `Problem`, the answer uses its state and action names.
        base: An index i, for the differences f − f_i alone, or "any" for the maximum over i.
            In a product class it counts the layers of each step.
        by_step: Solve every step in full, and list the answers in `.steps`.

    The other arguments are those of `de_dimension`.

    >>> singletons = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> eluder_dimension(singletons, "1/2").value
    3
    >>> sorted(eluder_dimension([[0, 0], [1, 1], [1, 0]], "1/2", base=2).witness_labels)
    ['row 0 − row 2', 'row 1 − row 2']
    """
    budget = Budget(time_limit)
    question = eluder_question(values, norm, scale, base)
    return solve(question, eps, method, budget, threads, progress, by_step)


def be_dimension(
    mdp: MDP,
    functions: FunctionClass,
    eps: Any,
    family: Family = "greedy",
    kind: str = "q",
    method: str = "auto",
    time_limit: float | None = None,
    *,
    norm: int = 2,
    scale: str = "common",
    by_step: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> DimensionResult:
    """The Bellman Eluder dimension: the greatest dimension of one step's residuals f_h − T f_{h+1}.

    Args:
        mdp: The MDP, which gives the operator T and the distributions.
        functions: The class, of the MDP's shape.
        family: "greedy" (the laws of the class's greedy policies), "dirac" (all point masses),
            "reachable" (the point masses that some policy reaches), "policies" (the laws of all
            deterministic policies), or your own `Distributions`.
        kind: "q" for residuals on pairs, or "v" for residuals on states at the greedy action.
        by_step: Solve every step in full, and list the answers in `.steps`.

    The other arguments are those of `de_dimension`.

    >>> import beopt
    >>> mdp = beopt.MDP([[[1], [1]]], [[0, 0]], horizon=1)  # one state, two actions, no reward
    >>> functions = beopt.FiniteClass([[[[1, 0]]], [[[0, 1]]]])
    >>> be_dimension(mdp, functions, "1/2").value
    2
    """
    budget = Budget(time_limit)
    question = bellman_question(mdp, functions, family, kind, norm, scale)
    return solve(question, eps, method, budget, threads, progress, by_step)


def checked_convention(norm: Any, scale: Any) -> Convention:
    """The convention that a user's two arguments name."""
    return Convention(OPTIONS["norm"].check(norm, "norm"), OPTIONS["scale"].check(scale, "scale"))


def table_question(table: Any, norm: Any = 2, scale: Any = "common") -> Question:
    return Question("de", as_table(table, "table"), convention=checked_convention(norm, scale))


def eluder_question(
    values: Any, norm: Any = 2, scale: Any = "common", base: Any = None
) -> Question:
    mdp, subject = (values.mdp, values.functions) if isinstance(values, Problem) else (None, values)
    if not isinstance(subject, FunctionClass):
        subject = as_table(values, "values")
    base = OPTIONS["base"].check(base, "base")
    question = Question("eluder", subject, mdp, None, None, checked_convention(norm, scale), base)
    if isinstance(base, int) and isinstance(subject, Table):
        index(base, subject.shape[0], "base")
    elif isinstance(base, int) and question.listed:
        index(base, min(map(len, question.listed.layers)), "base")
    return question


def bellman_question(
    mdp: MDP, functions: FunctionClass, family: Any, kind: str, norm: Any = 2, scale: Any = "common"
) -> Question:
    check_problem(mdp, functions, kind)
    convention = checked_convention(norm, scale)
    return Question("be", functions, mdp, checked_family(family, mdp), kind, convention)


def bellman_table(
    mdp: MDP, functions: FunctionClass, step: int, family: Family = "greedy", kind: str = "q"
) -> Table:
    """The table whose `de_dimension` is the BE dimension of `step`, for a listed class.

    It has a row for each residual and a column for each distinct distribution, labelled as in a
    result. The other arguments are those of `be_dimension`.

    >>> import beopt
    >>> mdp = beopt.MDP([[[1], [1]]], [[0, 0]], horizon=1)
    >>> table = bellman_table(mdp, beopt.FiniteClass([[[[1, 0]]], [[[0, 1]]]]), 0)
    >>> table.row_labels, table.column_labels
    (('f0', 'f1'), ('π[f0]', 'π[f1]'))
    """
    question = bellman_question(mdp, functions, family, kind)
    sources = question.sources(ONE)
    if sources is None:
        raise InputError(f"functions: a {functions.kind} class has no finite table of witnesses")
    h = index(step, len(sources), "step")
    named = sources[h].build(Budget())
    if not named.complete:
        raise InputError(f"the table of step {h} is too large to build whole")
    rows, columns = named.table.shape
    return tables.with_labels(
        named.table,
        tuple(question.witness_label(h, named.witness(i), i) for i in range(rows)),
        tuple(question.element_label(h, named.distribution(j), j) for j in range(columns)),
    )


def dimension_model(table: Any, eps: Any, *, norm: int = 2, scale: str = "common") -> Any:
    """The Pyomo model whose optimum is `de_dimension` with the same arguments.

    docs/methods.md says how it treats ties.

    >>> dimension_model([[1, 0], [0, 1]], "1/2").name
    'independent_sequence'
    """
    from beopt._sequences.milp import whole_model  # Pyomo is slow to import

    convention = checked_convention(norm, scale)
    return whole_model(as_table(table, "table"), positive(eps, "eps"), convention)
