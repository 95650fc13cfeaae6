"""Every tolerance that can show in an answer, with its meaning.

Each is a pure number: it multiplies a size taken from the problem, so no answer depends on units.
A bound on the rounding of one particular computation is no tolerance, and stays beside it.
"""

# The optimistic steps of GOLF and OLIVE on continuous classes

# A step is closed when its bound is within this many units of its value. _optimism/units.py
# chooses the unit.
GAP = 1e-6
# Or within this share of the value's distance from the data, if that is more. Floats cannot hold
# GAP for a value that lies far out in a very wide box.
RELATIVE_GAP = 1e-9
# A function in floats may miss a row of a constraint by this share of that row's own terms.
FEASIBILITY = 1e-13
# A function in floats is in a class if it is this near, beside the spread of its values.
CLASS_ROUNDING = 1e-12
# A direction of the visited features is unseen if it is this small beside the largest, once each
# pair and each feature has size 1. It is what rounding leaves of a dependence among floats.
FEATURE_NOISE = 1e-13

# The Bellman rank and the assumptions, when no `tolerance` is given. _theory/noise.py applies them.

# In a model computed in floats, an error this small beside the spread of its values is noise.
NOISE = 1e-9
# One backup in floats errs by at most this many roundings of the largest number in it.
ROUNDINGS = 4

# Independence in a continuous class

# A margin of independence this small beside the largest mean is rounding, and decides nothing.
MEAN_NOISE = 1e-12
# A margin within this share of the scale may be an exact tie, and is tried in rationals.
TIE = 1e-5
# The compiled test calls a distribution independent only if it is so by this share of the scale.
CLEAR_MARGIN = 1e-6
# It allows for rounding in a load: this much of the scale, and this share of the set's Σ‖x‖².
LEAST_SLACK, GRAM_NOISE = 1e-9, 1e-14
