"""Linear functions clipped to [0, 1] are not complete. What does closing the class cost?"""

from fractions import Fraction

import beopt

HORIZON, STATES = 3, 3

# Action 0 goes back to the start. Action 1 moves on, or stays put, with equal chances.
moves = [
    [[1, 0, 0], ["1/2", "1/2", 0]],
    [[1, 0, 0], [0, "1/2", "1/2"]],
    [[1, 0, 0], [0, 0, 1]],
]
rewards = [["1/12", 0], [0, 0], ["1/3", "1/3"]]
mdp = beopt.MDP(moves, rewards, HORIZON, action_names=["back", "on"])


def clipped_line(theta: dict[str, Fraction], h: int, s: int, a: int) -> Fraction:
    position = Fraction(s + a, STATES)
    return min(max(theta["slope"] * position + theta["bias"], Fraction(0)), Fraction(1))


grid = {"slope": [-1, 1, 2], "bias": [Fraction(-1, 2), Fraction(1, 2)]}
lines = beopt.FiniteClass.from_formula(clipped_line, grid, mdp.shape)
closure = beopt.bellman_closure(mdp, lines)

for functions in (lines, closure):
    found = beopt.assumptions(mdp, functions)
    dimension = beopt.be_dimension(mdp, functions, "1/10").value
    print(f"{functions}: complete is {found.complete}, and the BE dimension is {dimension}")

report = beopt.report(mdp, closure, "1/10")
print(report)
report.save_html("clipped-linear.html")
