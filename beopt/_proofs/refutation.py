"""One attempt to refute a goal on a table, written down step by step.

A strategy only names the next step. The checker's `Table.apply` carries it out, so a strategy can
be slow or fail, but it cannot write a step that the checker would refuse.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from beopt._checker.checker import MOST_DEPTH, MOST_KEPT, MOST_STEPS, Goal, Table

Step = tuple[str, list[int]]
Hints = dict[Any, Any]  # a strategy's notes on a goal; the goals that replace it inherit a copy
Strategy = Callable[[Table, Goal, Hints], Step]

_COMPARED = 24  # earlier goals that a new one is compared with, from each source
_PUNCTUATION = 4  # two quotes, a comma and a space
_REMEMBERED = 3_000_000  # entries of refuted goals, at about 50 bytes each


@dataclass
class _Frame:
    """A goal whose replacements are being refuted."""

    goal: Goal
    line: int
    children: Iterator[Goal]
    hints: Hints
    refuted: list[tuple[Goal, int]] = field(default_factory=list)


class Refutation:
    """`solved` is set if a goal that needs nothing was reached, and the attempt is then over."""

    def __init__(
        self, table: Table, root: Goal, strategy: Strategy, key: Callable[[Goal], Hashable]
    ) -> None:
        self._table, self._strategy, self._key = table, strategy, key
        self._stack = [_Frame(root, -1, iter([root]), {})]
        self._lines: list[str] = []
        self._memory: dict[Hashable, list[tuple[Goal, int]]] = defaultdict(list)
        self._room, self._room_to_cite = _REMEMBERED, MOST_KEPT
        self._cited: set[int] = set()
        self.solved = False
        self.size = 0  # in bytes of the file

    @property
    def done(self) -> bool:
        return not self._stack

    @property
    def fits(self) -> bool:
        """Whether the checker would take so many steps and open goals. A `keep` opens one more."""
        return len(self) <= MOST_STEPS and 2 * len(self._stack) <= MOST_DEPTH

    def __len__(self) -> int:
        return len(self._lines) + len(self._cited)

    def steps(self) -> list[str]:
        """A goal is kept under the number of its line, if a later step cites it."""
        numbered = enumerate(self._lines)
        parts = ([f"keep {i}", line] if i in self._cited else [line] for i, line in numbered)
        return list(itertools.chain.from_iterable(parts))

    def advance(self, count: int) -> None:
        """Write up to `count` more steps."""
        end = len(self._lines) + count
        while self._stack and len(self._lines) < end and not self.solved:
            frame = self._stack[-1]
            if (child := next(frame.children, None)) is None:
                self._close(self._stack.pop())
            elif (goal := self._table.tidy(child)) is None:
                self._write("count")
            elif goal.need == 0:
                self.solved = True
            elif (line := self._easier(goal, frame)) is not None:
                self._write("like", line)
            else:
                self._open(goal, dict(frame.hints))

    def _open(self, goal: Goal, hints: Hints) -> None:
        rule, arguments = self._strategy(self._table, goal, hints)
        children = iter(self._table.expand(goal, rule, arguments))
        self._stack.append(_Frame(goal, len(self._lines), children, hints))
        self._write(rule, *arguments)

    def _write(self, rule: str, *arguments: int) -> None:
        self._lines.append(" ".join([rule, *map(str, arguments)]))
        self.size += len(self._lines[-1]) + _PUNCTUATION

    def _close(self, frame: _Frame) -> None:
        if not self._stack or frame.line == len(self._lines) - 1:
            return  # a goal that took one step is not worth remembering
        goal = frame.goal
        if len(siblings := self._stack[-1].refuted) < _COMPARED:
            siblings.append((goal, frame.line))
        if self._room > 0 and (key := self._key(goal)) is not None:
            self._room -= _entries(goal)
            self._memory[key].append((goal, frame.line))

    def _easier(self, goal: Goal, parent: _Frame) -> int | None:
        known = self._memory.get(self._key(goal), ())
        for other, line in (*parent.refuted, *known[-_COMPARED:]):
            if self._table.easier(other, goal):
                return line if self._cite(other, line) else None
        return None

    def _cite(self, goal: Goal, line: int) -> bool:
        """Have the checker keep a goal, if it has room for it."""
        if line not in self._cited and _entries(goal) <= self._room_to_cite:
            self._cited.add(line)
            self._room_to_cite -= _entries(goal)
            self.size += len(f"keep {line}") + _PUNCTUATION
        return line in self._cited


def _entries(goal: Goal) -> int:
    return len(goal.rows) + len(goal.columns) + len(goal.later)
