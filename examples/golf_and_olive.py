"""GOLF needs fewer episodes than OLIVE, but it also needs completeness."""

import beopt

for name in ("combination-lock", "incomplete"):
    problem = beopt.load(name)
    mdp, functions = problem.mdp, problem.functions
    print(f"\n{name}: {problem.description}")
    print(beopt.assumptions(mdp, functions))
    for episodes in (100, 1_000, 10_000):
        golf = beopt.golf(mdp, functions, episodes, seed=0)
        print(f"GOLF has regret {golf.exact_regret} after {episodes:,} episodes")
    olive = beopt.olive(mdp, functions, eps="1/10", seed=0)
    print(f"OLIVE has suboptimality {olive.suboptimality} after {olive.episodes:,} episodes")
