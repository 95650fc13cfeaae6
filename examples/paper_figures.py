"""Three figures and a table for a paper, written to the current folder.

It takes a minute or two. With --quick it makes the same files from much shorter runs.
"""

import sys
import tempfile
from pathlib import Path

import beopt

QUICK = "--quick" in sys.argv
EPISODES, SEEDS = (20, range(2)) if QUICK else (1_000, range(5))

# Widths with a guarantee explore for very long, so each optimistic learner also appears tuned.
LEARNERS = {
    "GOLF": "golf",
    "GOLF, calibrated": "golf:beta=calibrated",
    "UCBVI": "ucbvi",
    "UCBVI, bonus/10": "ucbvi:bonus=0.1",
    "LSVI-UCB, bonus/1000": "lsvi-ucb:bonus=0.001",
    "ε-greedy": "epsilon-greedy",
}


def compared(model: str) -> beopt.Comparison:
    problem = beopt.load(model)
    comparison = beopt.compare(problem.mdp, problem.functions, LEARNERS, EPISODES, SEEDS)
    print(f"{model}\n{comparison}\n")
    return comparison


beopt.plot(compared("riverswim"), "riverswim.pdf", band="stderr")

# `plot` returns a matplotlib figure. Here the regrets lie so far apart that it needs a log axis.
figure = beopt.plot(compared(f"combination-lock:horizon={3 if QUICK else 6}"), band="stderr")
figure.axes[0].set_ylim(1, EPISODES)
figure.axes[0].set_yscale("log")
figure.savefig("combination-lock.pdf")

# The BE dimension stays at 4 while the eluder dimension and the Bellman rank grow with m.
models = [f"separation:m={m}" for m in range(4, 9 if QUICK else 25, 4)]
with tempfile.TemporaryDirectory() as folder:
    sweep = beopt.sweep(
        models, Path(folder, "sweep.jsonl"), tasks=["dim", "eluder", "rank"], jobs=1
    )
beopt.plot(sweep, "separation.pdf")

problem = beopt.load(f"coverability-separation:k={2 if QUICK else 3}")
table = beopt.measures(problem.mdp, problem.functions, problem.eps, name=problem.name)
print(table)
Path("measures.tex").write_text(table.to_latex(), encoding="utf-8")
print("\nWrote riverswim.pdf, combination-lock.pdf, separation.pdf and measures.tex")
