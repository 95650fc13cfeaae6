"""The three dimensions."""

from typing import Any

from beopt._errors import InputError, choice
from beopt._exact.numbers import index, positive
from beopt._exact.table import Table, as_table
from beopt._measures.dimension.question import Question
from beopt._measures.dimension.result import DimensionResult
from beopt._model.mdp import MDP
from beopt._model.problem import FAMILIES, FunctionClass, Problem, check_problem
from beopt._runtime.budget import Budget, thread_count
from beopt._sequences.stage import Progress, narrow

METHODS = ("auto", "search", "milp")


def de_dimension(
    table: Any,
    eps: Any,
    method: str = "auto",
    time_limit: float | None = None,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> DimensionResult:
    """The distributional eluder dimension of table[i][j] = E_{μ_j} g_i.

    It is the greatest n with columns μ_1..μ_n, rows g_1..g_n and one common ε′ ≥ ε such that
    Σ_{j<i} (E_{μ_j} g_i)² ≤ ε′² and |E_{μ_i} g_i| > ε′ for every i.

    >>> de_dimension([[1, "1/2"], ["1/2", 1]], "1/4").value
    2
    """
    budget = Budget(time_limit)
    return solve(Question("de", as_table(table, "table")), eps, method, budget, threads, progress)


def eluder_dimension(
    values: Any,
    eps: Any,
    method: str = "auto",
    time_limit: float | None = None,
    *,
    by_step: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> DimensionResult:
    """The eluder dimension: the dimension of all differences f − g on the points.

    `values` is a table with values[i][x] = f_i(x), or a function class, for which the answer is
    the maximum over steps. Given a `Problem`, the answer uses its state and action names.

    >>> eluder_dimension([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], "1/2").value
    3
    """
    budget = Budget(time_limit)
    return solve(eluder_question(values), eps, method, budget, threads, progress, by_step)


def be_dimension(
    mdp: MDP,
    functions: FunctionClass,
    eps: Any,
    family: str = "greedy",
    kind: str = "q",
    method: str = "auto",
    time_limit: float | None = None,
    *,
    by_step: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> DimensionResult:
    """The Bellman Eluder dimension: the greatest dimension of one step's Bellman residuals.

    `family` is "greedy", the laws of the class's greedy policies, or "dirac", all point masses.
    `kind` is "q" for residuals on pairs, or "v" for residuals on states at the greedy action.
    With `by_step`, every step is solved in full and listed in `.steps`.
    """
    budget = Budget(time_limit)
    question = bellman_question(mdp, functions, family, kind)
    return solve(question, eps, method, budget, threads, progress, by_step)


def eluder_question(values: Any) -> Question:
    if isinstance(values, Problem):
        return Question("eluder", values.functions, values.mdp)
    subject = values if isinstance(values, FunctionClass) else as_table(values, "values")
    return Question("eluder", subject)


def bellman_question(mdp: MDP, functions: FunctionClass, family: str, kind: str) -> Question:
    check_problem(mdp, functions, kind)
    return Question("be", functions, mdp, choice(family, "family", FAMILIES), kind)


def solve(
    question: Question,
    eps: Any,
    method: str,
    budget: Budget,
    threads: int | None = None,
    progress: Progress | None = None,
    by_step: bool = False,
) -> DimensionResult:
    method = "milp" if choice(method, "method", METHODS) == "milp" else "search"
    stages = question.stages(positive(eps, "eps"), method, thread_count(threads))
    narrow(list(dict.fromkeys(stages)), not by_step, budget, progress)
    numbered = list(enumerate(stages))
    steps = tuple(question.answer([entry], method, budget) for entry in numbered if by_step)
    return question.answer(numbered, method, budget, steps)


def step_table(question: Question, step: int) -> Table:
    sources = question.sources(positive(1, "eps"))
    if sources is None:
        raise InputError("functions: a tabular or linear class has no finite table of witnesses")
    named = sources[index(step, len(sources), "step")].build(Budget())
    if named.bound is not None:
        raise InputError(f"the table of step {step} is too large to build whole")
    return named.table


def bellman_table(
    mdp: MDP, functions: FunctionClass, step: int, family: str = "greedy", kind: str = "q"
) -> Table:
    """The table whose `de_dimension` is one step's BE dimension, for a listed class."""
    return step_table(bellman_question(mdp, functions, family, kind), step)


def dimension_model(table: Any, eps: Any) -> Any:
    """The Pyomo model whose optimum is `de_dimension(table, eps)`. See docs/methods.md on ties."""
    from beopt._sequences.milp import whole_model

    return whole_model(as_table(table, "table"), positive(eps, "eps"))
