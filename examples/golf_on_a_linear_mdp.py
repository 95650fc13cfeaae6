"""GOLF over a whole linear class, and a look inside its last optimistic step."""

import cvxpy

import beopt

problem = beopt.load("linear-mdp")
mdp, functions = problem.mdp, problem.functions

# The default β carries the guarantee, and is far wider than this small problem needs.
beta = 0.2
runs = [beopt.golf(mdp, functions, episodes=100, beta=beta, seed=seed) for seed in range(3)]
print(runs[0])
beopt.plot(runs, "golf-regret.png")

data = runs[0].data
step = beopt.golf_step(functions, data, beta)
print(f"V* = {float(mdp.optimal_value):.4f}, and the set promises {step.value:.4f}")
print("Q* is", beopt.golf_membership(functions, data, beta, mdp.optimal_q))

qcqp = beopt.golf_problem(functions, data, beta, step.policy)
cautious = cvxpy.Problem(cvxpy.Minimize(qcqp.objective.expr), qcqp.constraints)
print(f"With the same greedy pattern it allows as little as {cautious.solve():.4f}")
