"""A learner named by text, such as "ucbvi:bonus=0.1", as something that plays a run for a seed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from beopt._errors import InputError, brief, choice
from beopt._exact.arrays import Floats
from beopt._exact.numbers import written_number
from beopt._learners.baselines import run as baselines
from beopt._learners.golf import golf
from beopt._learners.golf_run import steps_of
from beopt._learners.olive import olive
from beopt._learners.olive_run import OliveRun
from beopt._learners.parameters import CALIBRATED, beta_source
from beopt._learners.regret import Scorer
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass
from beopt._runtime.budget import Budget, Stop

_TITLES = {"golf": "GOLF", "olive": "OLIVE"} | baselines.TITLES
_OPTIONS = {
    "golf": ("beta", "c"),
    "olive": (
        "eps",
        "dimension",
        "zeta_act",
        "zeta_elim",
        "samples_act",
        "samples_elim",
        "samples",
    ),
} | baselines.OPTIONS
_SYMBOLS = {"beta": "β =", "eps": "ε =", "epsilon": "ε =", "bonus": "bonus ×"}


class Setting(NamedTuple):
    """What the learners of a comparison share."""

    mdp: MDP
    functions: FunctionClass | None
    episodes: int
    beta: Any
    eps: Any
    delta: Any


class Outcome(NamedTuple):
    """A run, its cumulative regret, and whatever a reader must know to trust that."""

    run: Any
    regret: Floats
    stop: Stop | None
    note: str


@dataclass(frozen=True)
class Entrant:
    """`play` takes a seed and a time limit."""

    label: str
    play: Callable[[int, float | None], Outcome]


def entrant(text: Any, setting: Setting) -> Entrant:
    mdp, functions, episodes, beta, eps, delta = setting
    name, written = _parsed(text)
    options: dict[str, Any] = {key: _value(value) for key, value in written.items()}
    if name in ("golf", "olive") and functions is None:
        raise InputError(f"{name} needs a function class")
    if name == "golf" and beta is not None and "beta" not in options:
        options["beta"], written["beta"] = beta, str(beta)
    if name == "olive" and options.setdefault("eps", eps) is None:
        raise InputError('olive needs eps, as in "olive:eps=0.1"')
    if name == "lsvi-ucb" and "features" not in options:
        options["features"] = getattr(functions, "features", "one-hot")
        if isinstance(options["features"], str):
            written["features"] = "one-hot"

    if name == "olive" and "samples" in options:
        options["calibrated"] = bool(choice(options.pop("samples"), "olive: samples", [CALIBRATED]))
    calibration: dict[str, Any] = {}  # the pilots are the same for every seed, so they run once

    def play(seed: int, time_limit: float | None) -> Outcome:
        shared = {"seed": seed, "delta": delta, "time_limit": time_limit} | options
        if name in baselines.TITLES:
            run = baselines.baseline(mdp, name, episodes, **shared)
            note = f"stopped after {run.episodes} episodes: {run.stop}" if run.stop else ""
            return Outcome(run, run.regret, run.stop, note)
        assert functions is not None
        if name == "olive":
            phases = olive(mdp, functions, **shared | calibration)
            if phases.calibrated and phases.phases:
                sizes = {"samples_act": phases.samples_act, "samples_elim": phases.samples_elim}
                calibration.update(sizes, calibrated=False, dimension=phases.dimension)
            phases = replace(phases, calibrated=options.get("calibrated", False))
            return _olive_outcome(mdp, phases, episodes, time_limit)
        played = golf(mdp, functions, episodes, **shared | calibration)
        if played.beta_source == CALIBRATED and played.episodes:
            calibration["beta"] = played.beta
        played = replace(played, beta_source=beta_source(options.get("beta")))
        stop = _cut_short(played.stop) or next((x.stop for x in steps_of(played) if x.stop), None)
        return Outcome(played, played.regret, stop, played.message)

    return Entrant(_label(name, written), play)


def _parsed(text: Any) -> tuple[str, dict[str, str]]:
    if not isinstance(text, str):
        raise InputError(f'learners: expected a name such as "ucbvi", got {brief(text)}')
    name, _, rest = text.partition(":")
    choice(name, "learner", _TITLES)
    options: dict[str, str] = {}
    for item in filter(None, rest.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or key in options:
            raise InputError(f"{name}: give each option once, as name=value; got {brief(item)}")
        options[choice(key, f"an option of {name}", _OPTIONS[name])] = value
    return name, options


def _value(text: str) -> Any:
    return (
        int(text) if text.isascii() and text.isdigit() and len(text) < 30 else written_number(text)
    )


def _label(name: str, options: dict[str, str]) -> str:
    settings = [
        value if value in ("calibrated", "one-hot") else f"{_SYMBOLS.get(key, f'{key} =')} {value}"
        for key, value in options.items()
    ]
    return _TITLES[name] + (f" ({', '.join(dict.fromkeys(settings))})" if settings else "")


def _cut_short(stop: Any) -> Stop | None:
    """An empty set is a finding about the learner, and not a run that was cut short."""
    return stop if isinstance(stop, Stop) else None


def _olive_outcome(mdp: MDP, run: OliveRun, episodes: int, time_limit: float | None) -> Outcome:
    """OLIVE plays each phase's policy for that phase's samples, and then the policy it accepted."""
    stretches = [(phase.policy, phase.episodes) for phase in run.phases]
    if not run.stop and run.policy is not None:
        stretches.append((run.policy, episodes))
    scorer, losses = Scorer(mdp), np.zeros(0)
    with (scoring := Budget(time_limit)).guard():
        for policy, count in stretches:
            if room := episodes - len(losses):
                losses = np.append(losses, np.full(min(count, room), float(scorer.loss(policy))))
    note = run.message
    if not run.stop and run.episodes > episodes:
        note = f"still testing; it accepts a policy after {run.episodes:,} episodes"
    return Outcome(run, np.cumsum(losses), scoring.stop or _cut_short(run.stop), note)
