"""Proofs for a continuous class that no large set of laws can be put in a valid order.

A set can be ordered exactly when peeling off laws that are independent of the rest empties it. What
is left otherwise is a *core*. The search is a Russian doll: it finds the largest valid set among
the last law, the last two, and so on, and each answer is a limit that the later ones use.
"""

import json
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from beopt._checker.checker import MOST_STEPS, Pattern, Space, at_most, check_limits
from beopt._proofs.dependence import Dependence, Fact
from beopt._proofs.effort import Effort, Proofs
from beopt._proofs.regions import written
from beopt._proofs.subsets import Shelf, members, set_of
from beopt._runtime.budget import Stop

_MOST_BANDS = 40
_MOST_LAWS = 400  # the search recurses once for each law of a set


class _Core(NamedTuple):
    laws: int
    facts: list[Fact]


class _Limit(NamedTuple):
    laws: int
    most: int
    steps: list[tuple[str, Any]]  # ("try", a law), or ("use", a core or a limit)


class _Band:
    """The search for the scales from `low` to `high`. `bound` is what `entry()` proves so far."""

    def __init__(
        self,
        space: Space,
        patterns: Sequence[Pattern | None],
        scales: tuple[Fraction, Fraction],
        effort: Effort,
    ) -> None:
        self.low, self.high = scales
        self._space, self._patterns, self._effort = space, patterns, effort
        usable = [j for j, size in enumerate(space.sizes) if size > self.low]
        at_most(len(usable), _MOST_LAWS, "the number of laws")
        self._order = sorted(usable, key=space.sizes.__getitem__)
        self.dependence = Dependence(space, patterns, scales, effort.budget)
        self._cores: list[Shelf[_Core]] = [Shelf() for _ in space.vectors]  # by each of their laws
        self._limits: dict[int, _Limit] = {}  # by the first law of their suffix
        self.bound, self._written = len(usable), 0

    def part(self, low: Fraction, high: Fraction) -> "_Band":
        """A new search for some of these scales."""
        band = _Band(self._space, self._patterns, (low, high), self._effort)
        band.dependence.inherit(self.dependence)
        return band

    def lowered(self, aim: int) -> Iterator[None]:
        """Take in one law after another, and pause whenever the bound falls."""
        suffix, most = 0, 0
        for law in reversed(self._order):
            if self.bound <= aim:
                return
            suffix |= 1 << law
            steps: list[tuple[str, Any]] = []
            if refuted := self._refute(0, suffix, most + 1, steps):
                self.bound -= 1
            else:
                most, steps = most + 1, []
            if most < suffix.bit_count():
                if not refuted:  # the limit before this one is enough
                    self._refute(0, suffix, most + 1, steps)
                self._limits[law] = _Limit(suffix, most, steps)
                self._written += len(steps)
            if refuted:
                yield

    def _refute(self, chosen: int, free: int, need: int, steps: list[tuple[str, Any]]) -> bool:
        """Whether no valid set has `chosen` and `need` laws of `free`, by the steps appended."""
        if need == 0:
            return False
        at_most(self._written + len(steps), MOST_STEPS, "the number of steps")
        untested = bool(chosen)
        while free.bit_count() >= need:
            self._effort.budget.check()
            candidates = [law for law in self._order if free >> law & 1]
            if limit := self._closing(candidates, need):
                steps.append(("use", limit))
                break
            if untested:
                for law in candidates:
                    if free.bit_count() >= need and (core := self._core(chosen, law)):
                        steps.append(("use", core))
                        free &= ~(1 << law)
                untested = False
            elif not chosen and (core := self._core(0, candidates[0])):
                steps.append(("use", core))
                free &= ~core.laws
            else:
                steps.append(("try", candidates[0]))
                free &= ~(1 << candidates[0])
                if not self._refute(chosen | 1 << candidates[0], free, need - 1, steps):
                    return False
        return True

    def _closing(self, candidates: list[int], need: int) -> _Limit | None:
        """A limit on a suffix that leaves too few, even with all the candidates before it."""
        for before, law in enumerate(candidates[:need]):
            if (limit := self._limits.get(law)) and before + limit.most < need:
                return limit
        return None

    def _core(self, valid: int, law: int) -> _Core | None:
        """A core with `law`, among it and a set that seems valid."""
        left = valid | 1 << law
        if known := self._cores[law].within(left):
            return known
        facts: dict[int, Fact] = {}
        wanted = [law]
        while wanted:  # follow what the facts rest on, and start again when a law peels off
            if (other := wanted.pop()) in facts:
                continue
            if fact := self.dependence.fact(other, left & ~(1 << other)):
                facts[other] = fact
                wanted += members(fact.given)
            elif other == law:
                return None
            else:
                left, facts, wanted = left & ~(1 << other), {}, [law]
        core = _Core(set_of(list(facts)), list(facts.values()))
        for j in facts:
            self._cores[j].add(core.laws, core)
        return core

    def entry(self) -> dict[str, Any]:
        """The band as a certificate holds it, with only the cores and the facts that are used."""
        limits = list(self._limits.values())
        used = (what for limit in limits for _, what in limit.steps)
        cores = list({id(core): core for core in used if isinstance(core, _Core)}.values())
        facts = list({id(fact): fact for core in cores for fact in core.facts}.values())
        index = {id(item): i for items in (facts, cores + limits) for i, item in enumerate(items)}

        def text(rule: str, what: Any) -> str:
            return f"{rule} {what if rule == 'try' else index[id(what)]}"

        entry = {
            "facts": [fact.entry for fact in facts],
            "cores": [[index[id(fact)] for fact in core.facts] for core in cores],
            "limits": [
                [members(x.laws), x.most, [text(*step) for step in x.steps]] for x in limits
            ],
        }
        check_limits(self._space, self.low, entry, self.bound)
        return entry


def set_proofs(space: Space, by_pattern: bool, effort: Effort) -> Proofs:
    """All scales are tried as one band. A band is cut while its least scale alone does better."""
    claim, patterns = space.claim, space.pieces(by_pattern)
    top = claim.eps if claim.scale == "fixed" else max([claim.eps, *space.sizes])
    bands = [_Band(space, patterns, (claim.eps, top), effort)]
    waiting, best = bands.copy(), math.inf
    while True:
        while waiting:
            for _ in waiting.pop().lowered(effort.aim):
                if (bound := max(band.bound for band in bands)) < best:
                    best = bound
                    cuts = [written(band.low) for band in bands[1:]]
                    proof = {"rule": "sets", "bound": bound, "by_pattern": by_pattern, "cuts": cuts}
                    proof["bands"] = [band.entry() for band in bands]
                    at_most(len(json.dumps(proof)), effort.room, "the size of the proof")
                    yield proof
        worst = max(bands, key=lambda band: band.bound)
        if worst.bound <= effort.aim:
            return None
        point = worst.part(worst.low, worst.low)
        worth_cutting = claim.scale == "common" and len(bands) < _MOST_BANDS
        if not worth_cutting or not any(
            point.bound < worst.bound for _ in [None, *point.lowered(worst.bound - 1)]
        ):
            return Stop.NEAR_TIE if worst.dependence.near_tie or len(bands) > 1 else Stop.SIZE_LIMIT
        cut, place = _between(worst.low, worst.high), bands.index(worst)
        waiting = [worst.part(worst.low, cut), worst.part(cut, worst.high)]
        bands[place : place + 1] = waiting


def _between(low: Fraction, high: Fraction) -> Fraction:
    """A short number near the geometric mean."""
    ratio = float(high / low)
    return low + (high - low) * Fraction(1 / (1 + math.sqrt(ratio))).limit_denominator(
        8 * math.ceil(math.sqrt(ratio))
    )
