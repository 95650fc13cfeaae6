"""Limits on input, checked before anything is allocated. docs/formats.md lists them."""

from beopt._errors import InputError, brief

FILE_BYTES = 128 * 2**20
ARCHIVE_BYTES = 512 * 2**20
NESTING = 32
NUMBER_LENGTH = 20_000
EXPONENT = 400
MAGNITUDE = 10**300
MODEL_MAGNITUDE = 10**100  # the learners square rewards and values in floating point
HORIZON = 10_000
STATES = 100_000
ACTIONS = 10_000
TRIPLES = 5_000_000
ENTRIES = 10_000_000
POLYTOPE_WIDTH = 400
DENSE_TRANSITIONS = 64_000_000
EPISODE_STEPS = 100_000_000
SWEEP_CELLS = 1_000_000


def at_most(size: int, limit: int, what: str) -> None:
    if size > limit:
        shown = f"{size:,}" if size < 10**30 else brief(size)
        raise InputError(f"{what} is {shown}, above the limit of {limit:,}")


def check_shape(horizon: int, states: int, actions: int) -> None:
    at_most(horizon, HORIZON, "the horizon")
    at_most(states, STATES, "the number of states")
    at_most(actions, ACTIONS, "the number of actions")
    at_most(horizon * states * actions, TRIPLES, "horizon × states × actions")
