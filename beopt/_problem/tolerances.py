"""Every tolerance that can show in an answer, with its meaning.

Each is a pure number: it multiplies a size taken from the problem, so no answer depends on units.
A bound on the rounding of one particular computation is no tolerance, and stays beside it.
"""

# The optimistic steps of GOLF and OLIVE on continuous classes

# A step is closed when its bound is within this many units of its value.
GAP = 1e-6

# The Bellman rank and the assumptions, when no `tolerance` is given. _theory/noise.py applies them.

# In a model computed in floats, an error this small beside the spread of its values is noise.
NOISE = 1e-9
# One backup in floats errs by at most this many roundings of the largest number in it.
ROUNDINGS = 4
