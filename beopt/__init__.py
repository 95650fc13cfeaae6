"""An exact solver for the Bellman Eluder dimension and for the GOLF and OLIVE algorithms.

The names below and the modules `beopt.catalogue` and `beopt.testing` are the public interface.
Each name is imported on first use, so that `import beopt` loads no solver.
"""

import importlib
from typing import TYPE_CHECKING, Any

from beopt._version import __version__ as __version__

if TYPE_CHECKING:
    from beopt import catalogue as catalogue
    from beopt import testing as testing
    from beopt._certificate.checker import CertificateCheck as CertificateCheck
    from beopt._certificate.checker import check_certificate as check_certificate
    from beopt._dimension.api import be_dimension as be_dimension
    from beopt._dimension.api import bellman_table as bellman_table
    from beopt._dimension.api import de_dimension as de_dimension
    from beopt._dimension.api import dimension_model as dimension_model
    from beopt._dimension.api import eluder_dimension as eluder_dimension
    from beopt._dimension.profile import Profile as Profile
    from beopt._dimension.profile import ProfilePoint as ProfilePoint
    from beopt._dimension.profile import be_profile as be_profile
    from beopt._dimension.profile import de_profile as de_profile
    from beopt._dimension.profile import eluder_profile as eluder_profile
    from beopt._dimension.result import DimensionResult as DimensionResult
    from beopt._errors import EmptyConfidenceSet as EmptyConfidenceSet
    from beopt._errors import InputError as InputError
    from beopt._errors import InputWarning as InputWarning
    from beopt._errors import MissingExtraError as MissingExtraError
    from beopt._errors import OpenBracketError as OpenBracketError
    from beopt._errors import SolverError as SolverError
    from beopt._formats.models import load as load
    from beopt._formats.models import model_schema as model_schema
    from beopt._formats.models import save as save
    from beopt._formats.programs import write_model as write_model
    from beopt._formats.tables import load_table as load_table
    from beopt._learners.golf import GolfRun as GolfRun
    from beopt._learners.golf import golf as golf
    from beopt._learners.olive import OlivePhase as OlivePhase
    from beopt._learners.olive import OliveRun as OliveRun
    from beopt._learners.olive import olive as olive
    from beopt._learners.parameters import default_beta as default_beta
    from beopt._learners.parameters import paper_beta as paper_beta
    from beopt._optimism.golf import golf_membership as golf_membership
    from beopt._optimism.golf import golf_problem as golf_problem
    from beopt._optimism.golf import golf_step as golf_step
    from beopt._optimism.olive import olive_membership as olive_membership
    from beopt._optimism.olive import olive_model as olive_model
    from beopt._optimism.olive import olive_step as olive_step
    from beopt._optimism.olive import olive_survivor as olive_survivor
    from beopt._optimism.result import Membership as Membership
    from beopt._optimism.result import StepResult as StepResult
    from beopt._optimism.result import Survival as Survival
    from beopt._problem.budget import Stop as Stop
    from beopt._problem.continuous import LinearClass as LinearClass
    from beopt._problem.continuous import TabularClass as TabularClass
    from beopt._problem.listed import FiniteClass as FiniteClass
    from beopt._problem.listed import ProductClass as ProductClass
    from beopt._problem.mdp import MDP as MDP
    from beopt._problem.mdp import greedy_policy as greedy_policy
    from beopt._problem.problem import Known as Known
    from beopt._problem.problem import Problem as Problem
    from beopt._problem.table import Table as Table
    from beopt._report.plots import plot as plot
    from beopt._sweep.run import SweepResult as SweepResult
    from beopt._sweep.run import load_sweep as load_sweep
    from beopt._sweep.run import sweep as sweep
    from beopt._theory.assumptions import Assumption as Assumption
    from beopt._theory.assumptions import Assumptions as Assumptions
    from beopt._theory.assumptions import assumptions as assumptions
    from beopt._theory.checks import Check as Check
    from beopt._theory.checks import Verdict as Verdict
    from beopt._theory.known import verify_known as verify_known
    from beopt._theory.rank import RankResult as RankResult
    from beopt._theory.rank import bellman_rank as bellman_rank
    from beopt._theory.rates import Rate as Rate
    from beopt._theory.rates import Rescaled as Rescaled
    from beopt._theory.rates import rescale as rescale
    from beopt._theory.study import Report as Report
    from beopt._theory.study import report as report
    from beopt._theory.verify import Verification as Verification
    from beopt._theory.verify import verify_bounds as verify_bounds

_HOMES = {
    "_certificate.checker": ["CertificateCheck", "check_certificate"],
    "_dimension.api": [
        "be_dimension",
        "bellman_table",
        "de_dimension",
        "dimension_model",
        "eluder_dimension",
    ],
    "_dimension.profile": ["Profile", "ProfilePoint", "be_profile", "de_profile", "eluder_profile"],
    "_dimension.result": ["DimensionResult"],
    "_errors": [
        "EmptyConfidenceSet",
        "InputError",
        "InputWarning",
        "MissingExtraError",
        "OpenBracketError",
        "SolverError",
    ],
    "_formats.models": ["load", "model_schema", "save"],
    "_formats.programs": ["write_model"],
    "_formats.tables": ["load_table"],
    "_learners.golf": ["GolfRun", "golf"],
    "_learners.olive": ["OlivePhase", "OliveRun", "olive"],
    "_learners.parameters": ["default_beta", "paper_beta"],
    "_optimism.golf": ["golf_membership", "golf_problem", "golf_step"],
    "_optimism.olive": ["olive_membership", "olive_model", "olive_step", "olive_survivor"],
    "_optimism.result": ["Membership", "StepResult", "Survival"],
    "_problem.budget": ["Stop"],
    "_problem.continuous": ["LinearClass", "TabularClass"],
    "_problem.listed": ["FiniteClass", "ProductClass"],
    "_problem.mdp": ["MDP", "greedy_policy"],
    "_problem.problem": ["Known", "Problem"],
    "_problem.table": ["Table"],
    "_report.plots": ["plot"],
    "_sweep.run": ["SweepResult", "load_sweep", "sweep"],
    "_theory.assumptions": ["Assumption", "Assumptions", "assumptions"],
    "_theory.checks": ["Check", "Verdict"],
    "_theory.known": ["verify_known"],
    "_theory.rank": ["RankResult", "bellman_rank"],
    "_theory.rates": ["Rate", "Rescaled", "rescale"],
    "_theory.study": ["Report", "report"],
    "_theory.verify": ["Verification", "verify_bounds"],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name in ("catalogue", "testing"):
        return importlib.import_module(f"beopt.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'beopt' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"beopt.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__", "catalogue", "testing"]
