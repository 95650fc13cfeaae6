"""Every tolerance that can show in an answer, with its meaning.

Each is a pure number: it multiplies a size taken from the problem, so no answer depends on units.
A bound on the rounding of one particular computation is no tolerance, and stays beside it.
"""

# The optimistic steps of GOLF and OLIVE on continuous classes

# A step is closed when its bound is within this many units of its value.
GAP = 1e-6
