"""An MDP as a list of transitions: one line for each state, action, next state and reward."""

import re
import warnings
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from beopt._errors import InputError, InputWarning, brief, choice, suggestion
from beopt._exact import limits
from beopt._exact.numbers import bounded, whole
from beopt._exact.reading import Reading
from beopt._formats import delimited, files
from beopt._formats.cells import SEPARATOR, cell_value, decimal_mark, is_number
from beopt._formats.delimited import Line
from beopt._formats.files import FilePath
from beopt._formats.transition_columns import REQUIRED, column_roles, find_header
from beopt._formats.transition_names import Axis, as_id
from beopt._model.classes.continuous import TabularClass
from beopt._model.dynamics import Dynamics, Outcome, Row, probability_row, rounded_rows
from beopt._model.mdp import MDP, assemble, record_reading, start_of
from beopt._model.problem import Problem
from beopt._model.readers.gaps import checked_rule, filled_step

_UNITS = re.compile(r"[-–]?|\(.*\)|\[.*\]")


def load_transitions(
    path: FilePath, horizon: int | None, start: Any, unavailable: str, decimal: str | None
) -> Problem:
    """The list's MDP, with the default box."""
    checked_rule(unavailable)
    doubts: list[str] = []
    listing = _Listing(files.read_text(path), decimal, doubts)
    mdp = listing.mdp(horizon, start, unavailable)
    for doubt in doubts:
        warnings.warn(f"{path}: {doubt}", InputWarning, stacklevel=3)
    return Problem(mdp, TabularClass.for_mdp(mdp))


def _header_and_rows(text: str, doubts: list[str]) -> tuple[Line, list[Line], str]:
    found = find_header(text)
    if found is None:
        raise InputError(
            f"expected a transition list, with a header such as {','.join(REQUIRED)}. A table of "
            "functions is no model; only load_table, dim, eluder and profile read one"
        )
    lines = delimited.split_lines(delimited.without_declaration(text)[0], found.delimiter)
    above = [line for line in lines if line.number < found.number]
    if all(line.number != found.number for line in lines[: len(above) + 1]):
        raise InputError(f"line {found.number}: the header is inside an open quotation mark")
    header, *below = lines[len(above) :]
    for line in above:
        titled = delimited.is_comment(line, found.delimiter) or line.width != header.width
        if not titled and all(line.cells) and sum(map(is_number, line.cells)) > 1:
            raise InputError(f"line {line.number} looks like a transition, but is above the header")
    if found.delimiter == " " and header.first == "#":  # as numpy.savetxt writes it
        header = header.part(slice(1, None))
    rows = []
    for line in below:
        if not delimited.is_comment(line, found.delimiter):
            rows.append(line)
        elif found.delimiter != " " and line.width == header.width and line.last:
            doubts.append(
                f"line {line.number} was skipped as a comment; if {brief(line.first)} is a name, "
                "put an apostrophe before it"
            )
    if rows and all(map(_UNITS.fullmatch, rows[0].cells)):
        del rows[0]
    if not rows:
        raise InputError(f"line {header.number}: there are no transitions below the header")
    header, *rows = delimited.without_margins([header, *rows])
    return header, rows, found.delimiter


class _Listing:
    """The columns of a transition list, by role."""

    def __init__(self, text: str, decimal: str | None, doubts: list[str]) -> None:
        header, rows, delimiter = _header_and_rows(text, doubts)
        self.positions = column_roles(header, rows)
        delimited.require_width(rows, header)
        self.doubts, self.lines = doubts, [row.number for row in rows]
        columns = list(zip(*(row.cells for row in rows)))
        self.cells = {role: columns[j] for role, j in self.positions.items()}
        for role, cells in self.cells.items():
            if "" in cells:
                i = cells.index("")
                total = any(cell.lower().startswith("total") for cell in rows[i].cells)
                advice = "; remove the row of totals" if total else ""
                raise InputError(f"{self._place(i, role)} is empty{advice}")
        numbers = map(SEPARATOR.join, zip(self.cells["probability"], self.cells["reward"]))
        self.mark = (
            decimal_mark(zip(self.lines, numbers), delimiter)
            if decimal is None
            else choice(decimal, "decimal", ".,")
        )
        self.states = Axis(self.cells["state"] + self.cells["next_state"], "state", doubts)
        self.actions = Axis(self.cells["action"], "action", doubts)

    def mdp(self, horizon: int | None, start: Any, unavailable: str) -> MDP:
        steps, first_step = self._steps()
        count = max(steps) + 1
        if first_step is None and horizon is None:
            raise InputError(
                "a transition list without a step column needs a horizon: give horizon= (--horizon)"
            )
        horizon = count if horizon is None else whole(horizon, "horizon")
        if first_step is not None and horizon != count:
            raise InputError(f"horizon is {horizon}, but the list has {count} steps")
        limits.check_shape(horizon, len(self.states), len(self.actions))
        built: list[Dynamics] = []
        with rounded_rows():
            for h, outcomes in enumerate(self._outcomes(steps)):
                when = "" if first_step is None else f" at step {first_step + h}"
                step = self._dynamics(outcomes, when, unavailable)
                built.append(built[-1] if built and built[-1].rows == step.rows else step)
        names = self.states.names, self.actions.names
        mdp = assemble(built * (horizon // count), len(self.actions), self._start(start), *names)
        origin = [self.states.describe(s) for s in start_of(mdp)]
        reading = Reading(
            "transitions",
            mdp.shape,
            header=True,
            labels=self.states.named or self.actions.named,
            start=origin[0] if len(origin) == 1 else f"a distribution on {len(origin)} states",
        )
        record_reading(mdp, reading)
        return mdp

    def _place(self, i: int, role: str) -> str:
        return f"line {self.lines[i]}, column {self.positions[role] + 1} ({role})"

    def _steps(self) -> tuple[list[int], int | None]:
        """Each line's step from 0, and the number that the file gives to its first step."""
        if "step" not in self.cells:
            return [0] * len(self.lines), None
        cells, ids = self.cells["step"], {}
        for cell in dict.fromkeys(cells):
            if (step := as_id(cell)) is None or step < 0:
                where = self._place(cells.index(cell), "step")
                raise InputError(f"{where}: expected a step from 0 or 1 on, got {brief(cell)}")
            ids[cell] = step
        first = min(1, *ids.values())
        for expected, step in enumerate(sorted(set(ids.values())), first):
            if step != expected:
                raise InputError(
                    f"the list has lines for step {step}, but none for step {expected}"
                )
        return [ids[cell] - first for cell in cells], first

    def _numbers(self, role: str) -> list[Fraction]:
        exact: dict[str, Fraction] = {}
        for i, cell in enumerate(self.cells[role]):
            if cell not in exact:
                where = self._place(i, role)
                exact[cell] = bounded(cell_value(cell, self.mark, where), where)
        return [exact[cell] for cell in self.cells[role]]

    def _outcomes(self, steps: list[int]) -> list[dict[int, list[tuple[int, Outcome]]]]:
        """For each step and pair s·A + a, the outcomes with the numbers of their lines."""
        found: list[dict[int, list[tuple[int, Outcome]]]]
        found = [defaultdict(list) for _ in range(max(steps) + 1)]
        state, action = self.states.position, self.actions.position
        for line, h, s, a, t, probability, reward in zip(
            self.lines,
            steps,
            *(self.cells[role] for role in ("state", "action", "next_state")),
            self._numbers("probability"),
            self._numbers("reward"),
        ):
            if probability:  # a pair whose lines all have probability 0 is unavailable
                pair = state[s] * len(self.actions) + action[a]
                found[h][pair].append((line, (state[t], probability, reward)))
        return found

    def _dynamics(
        self, outcomes: dict[int, list[tuple[int, Outcome]]], when: str, unavailable: str
    ) -> Dynamics:
        def name(s: int, a: int) -> str:
            return f"{self.states.describe(s)}, {self.actions.describe(a)}{when}"

        states, actions = len(self.states), len(self.actions)
        rows: dict[int, Row] = {}
        for pair, listed in outcomes.items():
            where = f"line {listed[0][0]} ({name(*divmod(pair, actions))})"
            rows[pair] = probability_row((outcome for _, outcome in listed), where)
        ends = set(range(states)) - {pair // actions for pair in rows}
        if ends:
            self._report_ends(sorted(ends), when, unavailable)
        return filled_step(
            rows, states, actions, unavailable, lambda s, a: f"no line has {name(s, a)}", ends
        )

    def _report_ends(self, ends: list[int], when: str, unavailable: str) -> None:
        """A state that nothing leaves may be terminal, or a slip of the pen."""
        more = f" or {len(ends) - 1} more states" if len(ends) > 1 else ""
        problem = f"no line leaves {self.states.describe(ends[0])}{more}{when}"
        if unavailable == "copy":
            if not any(doubt.startswith("no line leaves") for doubt in self.doubts):
                self.doubts.append(f"{problem}; such a state stays put, with no reward")
            return
        label = self.states.labels[ends[0]]
        hint = suggestion(label, (other for other in self.states.labels if other != label))
        hint = f" ({hint})" if self.states.named and hint.endswith("?") else ""
        raise InputError(
            f'{problem}{hint}. Give it its transitions, or pass unavailable="copy" '
            "(--unavailable copy) to make such a state stay put, with no reward"
        )

    def _start(self, start: Any) -> Any:
        if start is None:
            return min(map(self.states.position.__getitem__, self.cells["state"]))
        if isinstance(start, Mapping):
            return {self.states.find(key, "start"): mass for key, mass in start.items()}
        return self.states.find(start, "start")
