"""The instance of a certificate, read strictly and evaluated straight from the definitions."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

Layer = list[Fraction]  # over the pairs s·A + a


class Refuted(Exception):
    """The certificate does not prove its claim."""


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise Refuted(complaint)


def number(value: Any) -> Fraction:
    if type(value) is int:
        return Fraction(value)
    match = isinstance(value, str) and re.fullmatch(
        r"(-?[0-9]{1,20000})(?:/([1-9][0-9]{0,19999}))?", value
    )
    if not match:
        raise Refuted(f"{str(value)[:40]!r} is not an integer or a fraction")
    return Fraction(int(Decimal(match[1])), int(Decimal(match[2] or 1)))


def position(value: Any, size: int, what: str) -> int:
    require(
        type(value) is int and 0 <= value < size,
        f"{what} {str(value)[:40]} is not in 0..{size - 1}",
    )
    return value


def sized(values: Any, size: int, what: str) -> list[Any]:
    require(isinstance(values, list) and len(values) == size, f"{what} must have {size} entries")
    return values


class Functions:
    """Turns the certificate's name for a layer into its values, if it is in the class."""

    def __init__(self, instance: dict[str, Any]) -> None:
        self.horizon, self.states, self.actions = (
            position(n - 1, 10**6, "a size less one") + 1
            for n in sized(instance["shape"], 3, "shape")
        )
        self._class = instance["functions"]
        self.kind = self._class["kind"]
        require(
            self.kind in ("finite", "product", "tabular", "linear"), "the class is of no known kind"
        )

    def _by_pair(self, table: Any) -> list[Any]:
        rows = sized(table, self.states, "a layer")
        return [entry for row in rows for entry in sized(row, self.actions, "a layer's row")]

    def layer(self, h: int, name: Any) -> Layer:
        given = self._class
        if self.kind == "finite":
            member = given["q"][position(name, len(given["q"]), "function")]
            return [number(x) for x in self._by_pair(sized(member, self.horizon, "a function")[h])]
        if self.kind == "product":
            layers = sized(given["layers"], self.horizon, "layers")[h]
            return [number(x) for x in self._by_pair(layers[position(name, len(layers), "layer")])]
        require(isinstance(name, list), "parameters must be a list")
        theta = [number(x) for x in name]
        if self.kind == "tabular":
            low, high = number(given["low"][h]), number(given["high"][h])
            require(all(low <= x <= high for x in theta), f"a layer of step {h} leaves the box")
            return sized(theta, self.states * self.actions, "a layer")
        radius = number(given["radius"][h])
        require(given["norm"] in (2, "inf") and radius > 0, "the norm or the radius is invalid")
        squares = [x * x for x in theta]
        length = sum(squares) if given["norm"] == 2 else max(squares)
        require(length <= radius**2, f"parameters of step {h} exceed the radius")
        features = given["features"]
        features = features[h] if isinstance(features[0][0][0], list) else features
        return [
            sum(
                (number(x) * t for x, t in zip(sized(phi, len(theta), "a feature"), theta)),
                Fraction(0),
            )
            for phi in self._by_pair(features)
        ]

    def greedy_pairs(self, layer: Layer) -> list[int]:
        """`max` returns the first maximiser, which is the lowest action."""
        count = self.actions
        return [
            max(range(s * count, (s + 1) * count), key=layer.__getitem__)
            for s in range(self.states)
        ]


class Process:
    """The MDP."""

    def __init__(self, instance: dict[str, Any], functions: Functions) -> None:
        self._functions = functions
        self._states, self._actions = instance["states"], instance["actions"]
        sizes = [len(x) if isinstance(x, list) else x for x in (self._states, self._actions)]
        shape = [functions.horizon, functions.states, functions.actions]
        require([instance["horizon"], *sizes] == shape, "the MDP and the class differ in shape")
        self.start = {self._state(key): number(p) for key, p in instance["start"].items()}
        self._check_law(list(self.start.values()), "the start")
        self._rows: dict[tuple[Any, int], list[tuple[int, Fraction, Fraction]]] = {}
        for row in instance["transitions"]:
            action = row["action"]
            action = self._actions.index(action) if isinstance(self._actions, list) else action
            pair = self._state(row["state"]) * shape[2] + position(action, shape[2], "action")
            require((row.get("step"), pair) not in self._rows, "a transition row occurs twice")
            self._rows[row.get("step"), pair] = self._outcomes(row)

    def _state(self, key: Any) -> int:
        found = self._states.index(key) if isinstance(self._states, list) else int(key)
        return position(found, self._functions.states, "state")

    def _check_law(self, masses: list[Fraction], what: str) -> None:
        require(sum(masses) == 1 and min(masses) >= 0, f"{what} is not a probability distribution")

    def _outcomes(self, row: dict[str, Any]) -> list[tuple[int, Fraction, Fraction]]:
        reward = row.get("reward", 0)
        triples = row.get("outcomes") or [
            (key, p, reward.get(key, 0) if isinstance(reward, dict) else reward)
            for key, p in row["next"].items()
        ]
        outcomes = [(self._state(key), number(p), number(r)) for key, p, r in triples]
        self._check_law([p for _, p, _ in outcomes], "a transition row")
        return outcomes

    def _row(self, h: int, pair: int) -> list[tuple[int, Fraction, Fraction]]:
        return self._rows.get((h, pair)) or self._rows[None, pair]

    def target(self, h: int, pair: int, values: list[Fraction]) -> Fraction:
        return sum((p * (r + values[t]) for t, p, r in self._row(h, pair)), Fraction(0))

    def state_law(self, layers: list[Layer]) -> dict[int, Fraction]:
        """The law of the state after playing greedily on `layers`."""
        law = self.start
        for h, layer in enumerate(layers):
            pairs, following = self._functions.greedy_pairs(layer), dict[int, Fraction]()
            for s, mass in law.items():
                for t, p, _ in self._row(h, pairs[s]):
                    following[t] = following.get(t, 0) + mass * p
            law = following
        return law
