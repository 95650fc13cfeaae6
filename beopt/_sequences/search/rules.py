"""The pruning rules. docs/methods.md proves each, and tests switch each off to compare."""

from enum import IntFlag


class Rule(IntFlag):
    DUPLICATES = 1  # equal rows, or equal columns, never both occur in a sequence
    PRICES = 2  # a weighted mean of loads is below the scale if every load is
    DEADLINES = 4  # the last k places need k rows, each light enough for the columns before it
    DOMINANCE = 8  # a move is not tried if a sibling is at least as good in every way
    FREE_MOVE = 16  # a move that harms nothing is played, and its siblings are not
    MEMORY = 32  # a position is dropped if one that is at least as good has been searched
    OUTLINE = 64  # what is impossible without loads is impossible with them
    HALVES = 128  # a sequence is no longer than the longest in each half of the columns, together


ALL_RULES = ~Rule(0)

# Kernels read plain integers.
PRICES, DEADLINES, DOMINANCE = int(Rule.PRICES), int(Rule.DEADLINES), int(Rule.DOMINANCE)
FREE_MOVE, MEMORY, OUTLINE = int(Rule.FREE_MOVE), int(Rule.MEMORY), int(Rule.OUTLINE)
