"""Two plausible claims, and a small counterexample to each, saved as a model with its answers."""

import beopt

EPS = "1/4"


def be(problem: beopt.Problem, family: str) -> int:
    return beopt.be_dimension(problem.mdp, problem.functions, EPS, family=family).value


def eluder(problem: beopt.Problem) -> int:
    return beopt.eluder_dimension(problem.functions, EPS).value


def greedy_at_most_dirac(problem: beopt.Problem) -> bool:
    return be(problem, "greedy") <= be(problem, "dirac")


def be_at_most_eluder(problem: beopt.Problem) -> bool:
    """True for complete classes. Is realizability enough?"""
    return be(problem, "dirac") <= eluder(problem)


for claim, space in [
    (greedy_at_most_dirac, beopt.spaces.problems()),
    (be_at_most_eluder, beopt.spaces.problems(realizable=True)),
]:
    found = beopt.refute(claim, space, time_limit=None, max_instances=5_000)
    print(f"{claim.__name__}\n\n{found}\n")
    if problem := found.counterexample:
        known = [beopt.Known("be", be(problem, f), EPS, family=f) for f in ("greedy", "dirac")]
        known.append(beopt.Known("eluder", eluder(problem), EPS))
        beopt.save(path := f"{claim.__name__}.toml", problem, eps=EPS, known=known)
        print(f"Saved: recheck it with `beopt verify {path}`\n")
