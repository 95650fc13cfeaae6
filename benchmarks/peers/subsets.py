"""The eluder dimension of a ball, by a search over sets that calls cvxpy for each check."""

import time

import numpy as np

from benchmarks.harness import Timing


def eluder_dimension(points: np.ndarray, radius: float, eps: float, cap: float) -> Timing:
    import cvxpy as cp

    started, seen, stack, best = time.perf_counter(), set(), [frozenset[int]()], 0

    def independent(point: int, chosen: frozenset[int]) -> bool:
        difference = cp.Variable(points.shape[1])
        constraints = [cp.norm(difference) <= 2 * radius]
        constraints += [cp.norm(points[list(chosen)] @ difference) <= eps] if chosen else []
        problem = cp.Problem(cp.Maximize(points[point] @ difference), constraints)
        return problem.solve(solver=cp.CLARABEL) > eps

    while stack and time.perf_counter() - started < cap:
        best = max(best, len(chosen := stack.pop()))
        for point in set(range(len(points))) - chosen:
            if chosen | {point} not in seen and independent(point, chosen):
                seen.add(chosen | {point})
                stack.append(chosen | {point})
    return Timing(best, len(points) if stack else best, time.perf_counter() - started)
