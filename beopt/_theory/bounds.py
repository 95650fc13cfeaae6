"""Every check of `verify_bounds`, in the order of its result. New ones go last."""

from collections.abc import Callable

from beopt._theory import dimension_bounds, learner_bounds, neighbours
from beopt._theory.checks import Check
from beopt._theory.evidence import Evidence

_CHECKS: tuple[Callable[[Evidence], Check], ...] = (
    learner_bounds.policy_loss,
    dimension_bounds.be_vs_rank,
    dimension_bounds.be_vs_eluder,
    dimension_bounds.linear_eluder,
    learner_bounds.golf_optimism,
    learner_bounds.pigeonhole,
    learner_bounds.golf_regret,
    learner_bounds.golf_fit,
    learner_bounds.golf_regret_dirac,
    learner_bounds.olive_phases,
    learner_bounds.golf_theorem,
    neighbours.star_vs_eluder,
    neighbours.eluder_vs_size,
    neighbours.coverability_range,
    neighbours.sec_vs_coverability,
)
BOUNDS = {check.__name__.replace("_", "-"): check for check in _CHECKS}
