"""How near does each deterministic built-in bound come to equality on small problems?

For each, `maximise` looks for the greatest ratio of its left side to its right side. An argument
sets how many problems to try for each bound: more can find tighter cases.
"""

import sys
from functools import partial

import beopt

EPS = "1/4"
TRIES = int(sys.argv[1]) if len(sys.argv) > 1 else 300
# Realizable and complete, with values in [0, 1], so that the hypotheses of every bound can hold.
PROBLEMS = beopt.spaces.problems(2, 3, 2, 4, True, True, values=[0, "1/2", 1], rewards=[0, "1/2"])
FEATURES = beopt.spaces.tables(rows=5, columns=2, values=[0, "1/4", "1/2", 1, "-1/2"])


def linear_bandit(features: beopt.Table) -> beopt.Problem:
    """A table's rows as the features of the arms, with θ in the unit ball."""
    arms = features.shape[0]
    mdp = beopt.MDP([[[1]] * arms], [[0] * arms], horizon=1)
    return beopt.Problem(mdp, beopt.LinearClass([features.tolist()], 1, horizon=1))


def checks(instance: beopt.Problem | beopt.Table, only: list[str] | None) -> beopt.Verification:
    problem = linear_bandit(instance) if isinstance(instance, beopt.Table) else instance
    return beopt.verify_bounds(
        problem.mdp, problem.functions, EPS, only=only, episodes=10, beta="1/4", rates=False
    )


def ratio(name: str, instance: beopt.Problem | beopt.Table) -> float | None:
    (check,) = checks(instance, [name])
    if check.verdict == "not-applicable":
        return None
    if check.verdict != "holds":  # `maximise` reports this, with its instance
        raise AssertionError(str(check))
    return check.left[1] / check.right[0] if check.right[0] > 0 else None


print(f"{'bound':22} greatest left/right")
for check in checks(next(iter(PROBLEMS)), None):
    if check.probability is None:
        space = FEATURES if check.name == "linear-eluder" else PROBLEMS
        quantity = partial(ratio, check.name)
        best = beopt.maximise(quantity, space, None, max_instances=TRIES, progress=False)
        value = "never applied" if best.value is None else f"{best.value:.3f}"
        print(f"{check.name:22} {value}, in {best.checked} instances")
