"""Is the BE dimension at most the eluder dimension for every realizable class? No.

Hypothesis finds a counterexample and shrinks it, and it is saved as a model with its answers.
In a pytest suite, the same search is `@given(...)` on a test that asserts the inequality.
"""

from hypothesis import find, settings

import beopt
from beopt import testing

EPS = "1/4"


def dimensions(problem: beopt.Problem) -> tuple[int, int]:
    be = beopt.be_dimension(problem.mdp, problem.functions, EPS, family="dirac")
    return be.value, beopt.eluder_dimension(problem.functions, EPS).value


def refutes(problem: beopt.Problem) -> bool:
    be, eluder = dimensions(problem)
    return be > eluder


repeatable = settings(max_examples=2_000, derandomize=True, database=None)
problem = find(testing.problems("finite", realizable=True), refutes, settings=repeatable)
be, eluder = dimensions(problem)
print(f"BE dimension {be} > eluder dimension {eluder} for {problem.functions}")
print(beopt.assumptions(problem.mdp, problem.functions))

known = [beopt.Known("be", be, EPS, family="dirac"), beopt.Known("eluder", eluder, EPS)]
beopt.save("counterexample.toml", problem, name="BE above eluder", eps=EPS, known=known)
print("Saved: recheck it with `beopt verify counterexample.toml`")
