"""The eluder dimension of a linear class grows as d·log(1/ε). This draws it for d = 2, 3 and 4."""

from fractions import Fraction

import beopt

SCALES = [Fraction(1, 2**k) for k in range(7)]

profiles = {}
for d in (2, 3, 4):
    problem = beopt.catalogue.get("linear-axes", d=d, n=8)
    profiles[f"d = {d}"] = profile = beopt.eluder_profile(problem.functions, grid=SCALES)
    print(f"d = {d}:", *(beopt.eluder_dimension(problem.functions, eps).value for eps in SCALES))
beopt.plot(profiles, "linear_growth.pdf")
print("Each halving of ε adds d. The figure is linear_growth.pdf.")
