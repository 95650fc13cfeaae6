"""The eluder dimension of a linear class grows as d·log(1/ε). This draws it for d = 2, 3 and 4."""

from fractions import Fraction

from matplotlib.figure import Figure

import beopt

HALVINGS = range(7)
STYLES = {2: ("#0072B2", "o"), 3: ("#D55E00", "s"), 4: ("#009E73", "^")}

figure = Figure(figsize=(3.3, 2.4), layout="constrained")
axes = figure.subplots()
for d, (colour, marker) in STYLES.items():
    functions = beopt.catalogue.get("linear-axes", d=d, n=8).functions
    solved = [beopt.eluder_dimension(functions, Fraction(1, 2**k)).value for k in HALVINGS]
    print(f"d = {d}:", *solved)
    axes.plot(HALVINGS, [d * (k + 1) for k in HALVINGS], color=colour, linewidth=1)
    axes.plot(HALVINGS, solved, marker, color=colour, markersize=4, label=f"d = {d}")
axes.set_xticks(HALVINGS, ["1", *(f"1/{2**k}" for k in HALVINGS[1:])])
axes.set(xlabel="ε", ylabel="eluder dimension", ylim=0)
axes.set_title("markers: solved;  lines: d·log₂(2/ε)", fontsize=9)
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False, fontsize=9)
figure.savefig("linear_growth.pdf")
print("Each halving of ε adds d. The figure is linear_growth.pdf.")
