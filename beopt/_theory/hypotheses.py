"""The hypotheses of the checks, and what a check says when one of them is not met."""

REALIZABILITY = "realizability"
COMPLETENESS = "completeness"
Q_TYPE = "the Q-type"
LISTED = "a listed class"
BALL = "a linear class in the 2-norm"
BINARY = "a listed class of 0/1 functions"
SMALL_RESIDUALS = "residuals of size at most 1"
OPTIMUM_IN_SET = "Q* in the confidence set"
OPTIMISM = "optimism in every episode"
PROVEN_BETA = "a β with a guarantee"

FAILURES = {
    REALIZABILITY: "needs realizability, and Q* is not in this class",
    COMPLETENESS: "needs completeness, and this class is not complete",
    Q_TYPE: "stated for the Q-type only",
    LISTED: "stated for finite and product classes only",
    BALL: "stated for linear classes in the 2-norm only",
    BINARY: "stated for finite and product classes of 0/1 functions only",
    SMALL_RESIDUALS: "needs residuals of size at most 1, and some are larger",
    OPTIMUM_IN_SET: "Q* was never in the confidence set",
    OPTIMISM: "needs optimism, and some episode's value was below V*",
    PROVEN_BETA: 'this β is too small for the guarantee; use the default, or "tight"',
}
