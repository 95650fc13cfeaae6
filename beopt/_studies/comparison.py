"""Several learners on one MDP, over the same seeds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import limits
from beopt._exact.arrays import Floats
from beopt._exact.intake import is_collection, listed
from beopt._exact.numbers import whole
from beopt._learners.curves import learners_chart
from beopt._learners.golf_run import GolfRun
from beopt._learners.olive_run import OliveRun
from beopt._learners.parameters import CALIBRATED
from beopt._learners.regret import check_mdp
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.charts import Chart
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Row, Section, counted, rounded
from beopt._studies.entrants import Entrant, Outcome, Setting, entrant

_HEADER: Row = "learner", "episodes", "mean", "least", "greatest", "late mean"
_FROM_PILOTS = "from pilot runs, with no guarantee"
_LAST_PART = 10  # the last tenth of a run shows whether it has learnt


@dataclass(frozen=True, eq=False)
class Standing:
    """One learner in a comparison. `regrets` has the cumulative regret of each seed's run.

    `episodes` is the length of the shortest run, and `mean_regret` is taken there. `notes` say why
    a run ended early, or was not solved exactly.
    """

    episodes: int
    mean_regret: float
    regrets: tuple[Floats, ...] = field(repr=False)
    notes: tuple[str, ...]
    runs: tuple[Any, ...] = field(repr=False, metadata={"json": False})


@dataclass(frozen=True, eq=False)
class Comparison(Displayable):
    """`learners` maps each learner's label to its `Standing`.

    `stop` is set if Ctrl-C or a time limit cut a run short, or left one of its steps open.
    """

    episodes: int
    seeds: tuple[int, ...]
    learners: dict[str, Standing]
    stop: Stop | None

    def __sections__(self) -> list[Section]:
        length, seeds = counted(self.episodes, "episode"), counted(len(self.seeds), "seed")
        title = f"Total regret in {length}, over {seeds}"
        notes = ["The late mean is the regret per episode in the last tenth of the runs."]
        for name, standing in self.learners.items():
            notes += [f"{name}: {note}" for note in (*_constants(standing.runs), *standing.notes)]
        table = [_HEADER, *(_row(name, standing) for name, standing in self.learners.items())]
        if all(standing.episodes == self.episodes for standing in self.learners.values()):
            table = [(name, *figures) for name, _, *figures in table]  # the title has the episodes
        header, *rows = table
        return [Section(title, notes, header, rows, "comparison", self.__chart__)]

    def __chart__(self) -> Chart:
        return learners_chart({name: x.regrets for name, x in self.learners.items()})


def _constants(runs: tuple[Any, ...]) -> list[str]:
    """What a reader needs, to judge a learner's regret."""
    run = runs[0]
    if isinstance(run, OliveRun):
        return [f"sample sizes {_FROM_PILOTS}"] if run.calibrated else []
    if not isinstance(run, GolfRun) or not run.episodes:
        return []
    width = f"β = {rounded(run.beta)}" + (f", {_FROM_PILOTS}" * (run.beta_source == CALIBRATED))
    unbound = all(one.never_bound and one.exact_regret for one in runs)
    return [width + ("; the confidence set never bound" if unbound else "")]


def _totals(regrets: tuple[Floats, ...], episodes: int) -> Floats:
    return np.array([regret[episodes - 1] if episodes else 0.0 for regret in regrets])


def _row(name: str, standing: Standing) -> Row:
    end = standing.episodes
    start = end * (_LAST_PART - 1) // _LAST_PART
    totals = _totals(standing.regrets, end)
    late = (totals - _totals(standing.regrets, start)).mean() / (end - start) if end else None
    figures = totals.mean(), totals.min(), totals.max(), late
    return name, f"{end:,}", *map(rounded, figures)


def compare(
    mdp: MDP,
    functions: FunctionClass | None,
    learners: Any = ("golf", "ucbvi", "epsilon-greedy"),
    episodes: int = 1_000,
    seeds: Any = range(5),
    *,
    beta: Any = None,
    eps: Any = None,
    delta: Any = 0.01,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Comparison:
    """Run each learner for `episodes` with each of `seeds`, and score the regret exactly.

    A learner is "golf", "olive" or a `baseline`, with any options after a colon, as in
    "golf:beta=calibrated" or "ucbvi:bonus=0.1". `learners` is a list of these, or a dictionary
    from your own labels to them. Only GOLF and OLIVE need `functions`, and OLIVE needs `eps`.
    `beta` is for a GOLF that names none of its own. `time_limit` applies to each run.

    >>> bandit = MDP([[[1], [1]]], [[0, 1]], horizon=1)
    >>> compare(bandit, None, ["ucbvi"], episodes=100).learners["UCBVI"].mean_regret
    4.0
    """
    check_mdp(mdp)
    episodes = whole(episodes, "episodes")
    chosen = tuple(whole(seed, "seeds", 0) for seed in _several(seeds, "seeds"))
    if len(set(chosen)) < len(chosen):
        raise InputError("seeds: a seed occurs twice, which would count one run as two")
    setting = Setting(mdp, functions, episodes, beta, eps, delta)
    entrants = _entrants(learners, lambda text: entrant(text, setting))
    limits.at_most(episodes * len(chosen) * len(entrants), limits.EPISODE_STEPS, "episodes × runs")
    outcomes: dict[str, list[Outcome]] = {}
    whole_budget = Budget()
    with whole_budget.guard():
        for one in entrants.values():  # with no time, so that a bad option is refused at once
            _played(one, chosen[0], 0)
        for seed in chosen:  # seed by seed, so that Ctrl-C leaves a fair comparison
            for label, one in entrants.items():
                if progress:
                    progress(f"{label}, seed {seed}")
                outcome = _played(one, seed, time_limit)
                outcomes.setdefault(label, []).append(outcome)
    finished = min(map(len, outcomes.values()), default=0)
    standings = {label: _standing(runs[:finished], chosen) for label, runs in outcomes.items()}
    stops = (outcome.stop for runs in outcomes.values() for outcome in runs if outcome.stop)
    return Comparison(
        episodes, chosen[:finished], standings, whole_budget.stop or next(stops, None)
    )


def _played(one: Entrant, seed: int, time_limit: float | None) -> Outcome:
    outcome = one.play(seed, time_limit)
    if outcome.stop == Stop.INTERRUPTED:  # the run caught Ctrl-C, which is meant for all the runs
        raise KeyboardInterrupt
    return outcome


def _several(values: Any, name: str) -> list[Any]:
    items = (
        listed(values, name, "a list", limits.SWEEP_CELLS) if is_collection(values) else [values]
    )
    if not items:
        raise InputError(f"{name} is empty")
    return items


def _entrants(learners: Any, build: Callable[[Any], Entrant]) -> dict[str, Entrant]:
    if isinstance(learners, Mapping):
        built = map(build, _several(list(learners.values()), "learners"))
        labelled = list(zip(map(str, learners), built))
    else:
        labelled = [(one.label, one) for one in map(build, _several(learners, "learners"))]
    labels = [label for label, _ in labelled]
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"learners: {brief(twice[0])} occurs twice")
    return dict(labelled)


def _standing(outcomes: list[Outcome], seeds: tuple[int, ...]) -> Standing:
    regrets = tuple(outcome.regret for outcome in outcomes)
    shortest = min(map(len, regrets))
    notes = tuple(f"seed {seed}: {x.note}" for seed, x in zip(seeds, outcomes) if x.note)
    if len(notes) > 1 and len({outcome.note for outcome in outcomes}) == 1:
        notes = (f"every seed: {outcomes[0].note}",)
    mean = float(_totals(regrets, shortest).mean())
    return Standing(shortest, mean, regrets, notes, tuple(outcome.run for outcome in outcomes))
