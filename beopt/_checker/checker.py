"""Checks a beopt certificate: a claim about an eluder or Bellman Eluder dimension, with its proof.

    python THIS_FILE CERTIFICATE.json

prints the claim and exits with 0 if it is proven, or says what fails and exits with 1. It needs
Python 3.9 or later and nothing else, and computes with integers and fractions only.

THE DEFINITION. Given witnesses (functions) and laws (distributions), a sequence of laws μ_1..μ_n
is valid at a scale ε′ if each has a witness g_i with

    Σ_{j<i} (E_{μ_j} g_i)² ≤ ε′² < (E_{μ_i} g_i)².

The sum is the element's *load*. The dimension is the greatest n over all ε′ ≥ ε and all steps h.

    question   witnesses                                  laws
    de         the rows of a table of means               its columns
    eluder     the differences f_h − f′_h                 the point masses
    be         the residuals f_h − T_h f_{h+1}            those of the family

Conventions: `norm` 1 puts absolute values for the squares. `scale` "fixed" allows only ε′ = ε, and
"each" gives every element its own ε′. `base` keeps one f′ for the whole sequence.

TWO FACTS are used throughout. Deleting elements from a valid sequence leaves it valid. No law
occurs twice, and unless each element has its own scale no witness does, because the load of the
later element would include a term that is above the scale.

Parts 1 and 2 read the instance, and part 3 checks the lower bound. Parts 4 and 5 check the upper
bound, for finitely many witnesses and for continuous classes. Part 6 puts them together.
"""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import operator
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

MOST_BYTES = 2**27  # of the file
MOST_STEPS = 4_000_000  # of one list of steps
MOST_DEPTH = 20_000  # goals that are open at one time
MOST_TRIPLES = 5_000_000  # horizon × states × actions
MOST_ENTRIES = 2_000_000  # of one table, or of the laws of one step
MOST_BITS = 2**31  # of one table, once its entries have a common denominator
MOST_DERIVED = 100_000_000  # entries, over all the tables and laws of a certificate
MOST_KEPT = 10_000_000  # entries, over the goals that one proof keeps for later use
LAW_ENTRIES = 10  # what a law or a pattern counts as, beside its own entries
MOST_COORDINATES = 200  # of the matrix in a determinant bound

ZERO = Fraction(0)
Vector = dict[Any, Fraction]  # an entry that is left out is 0
Law = dict[int, Fraction]  # on the states, or on the pairs s·A + a; every mass is positive
Pattern = tuple[tuple[int, int], ...]  # (state, action) for some of the states
Inequality = tuple[Vector, Fraction]  # row·θ ≤ limit


# PART 1. STRICT READING ---------------------------------------------------------------------------


class Invalid(Exception):
    """The certificate does not prove its claim."""


class TooLarge(Invalid):
    """Checking would pass one of the limits above."""


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise Invalid(complaint)


def at_most(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise TooLarge(f"{what} is {show(size)}, above the limit of {limit:,}")


def show(value: Fraction | int) -> str:
    if max(abs(value.numerator), value.denominator) < 10**15:
        return str(value)
    return f"about {Decimal(value.numerator) / Decimal(value.denominator):.15g}"


def number(value: Any) -> Fraction:
    require(type(value) in (int, str), "a number must be an integer, or text such as '1/3'")
    return _parsed(value)


@lru_cache(maxsize=2**16)
def _parsed(value: int | str) -> Fraction:
    if isinstance(value, int):
        return Fraction(value)
    match = re.fullmatch(r"(-?[0-9]{1,20000})(?:/([1-9][0-9]{0,19999}))?", value)
    if not match:
        raise Invalid(f"{value[:40]!r} is not an integer or a fraction")
    return Fraction(int(Decimal(match[1])), int(Decimal(match[2] or 1)))  # int() refuses long text


def position(value: Any, size: int, what: str) -> int:
    if type(value) is not int or not 0 <= value < size:
        raise Invalid(f"{what} {value!r:.40} is not in 0..{size - 1}")
    return value


def listed(values: Any, what: str, size: int | None = None) -> list[Any]:
    """An object must never pass for a list: the fingerprint ignores the order of its keys."""
    require(isinstance(values, list), f"{what} is malformed: it must be a list")
    require(size in (None, len(values)), f"{what} must have {size} entries, not {len(values)}")
    return values


def numbers(values: Any, what: str, size: int | None = None) -> list[Fraction]:
    return [number(value) for value in listed(values, what, size)]


def keyed(value: Any, what: str, required: str, optional: str = "") -> dict[str, Any]:
    """An unknown key is refused, since a reader might give it a meaning that the check did not."""
    require(isinstance(value, dict), f"{what} is malformed: it must be an object")
    wrong = (value.keys() ^ set(required.split())) - set(optional.split())
    require(not wrong, f"{what} has unexpected or missing keys: {sorted(wrong)!r:.200}")
    return value


def sparse(values: Iterable[Fraction]) -> Vector:
    return {key: value for key, value in enumerate(values) if value}


def products(pairs: Iterable[tuple[Fraction | int, Fraction]]) -> Fraction:
    """Σ a·b. One common denominator makes it several times quicker than adding fractions."""
    terms = [(a.numerator * b.numerator, a.denominator * b.denominator) for a, b in pairs]
    unit = math.lcm(*{below for _, below in terms})
    return Fraction(sum([above * (unit // below) for above, below in terms]), unit)


def combine(terms: Iterable[tuple[Fraction | int, Vector]]) -> Vector:
    """Σ factor·vector."""
    pairs: dict[Any, list[Any]] = {}
    for factor, vector in terms:
        for key, value in vector.items() if factor else ():
            pairs.setdefault(key, []).append((factor, value))
    return {key: total for key in pairs if (total := products(pairs[key]))}


def dot(vector: Vector, values: Any) -> Fraction:
    return products((value, values[key]) for key, value in vector.items())


def mean(witness: Callable[[int], Fraction], law: Law) -> Fraction:
    if len(law) == 1:
        return witness(*law)
    return products((mass, witness(point)) for point, mass in law.items())


def distinct(vectors: Iterable[Vector]) -> list[Vector]:
    return list({frozenset(vector.items()): vector for vector in vectors}.values())


def distribution(masses: Iterable[tuple[int, Fraction]], what: str) -> Law:
    terms = [(mass, {point: Fraction(1)}) for point, mass in masses]
    valid = sum(mass for mass, _ in terms) == 1 and all(mass >= 0 for mass, _ in terms)
    require(valid, f"{what} is not a probability distribution")
    return combine(terms)


def length_above(values: Iterable[Fraction]) -> Fraction:
    """The 2-norm: exact if it is rational, and otherwise rounded up."""
    square = products((value, value) for value in values)
    whole = square.numerator * square.denominator << 128
    root = math.isqrt(whole)
    return Fraction(root + (root * root < whole), square.denominator << 64)


# PART 2. THE INSTANCE -----------------------------------------------------------------------------


class Process:
    """The MDP. A row with a `step` overrides the row without one, at that step."""

    def __init__(self, given: dict[str, Any], shape: list[int], pace: Callable[[], Any]) -> None:
        horizon, states, self.actions = shape
        require(given["horizon"] == horizon, "the MDP and the class differ in shape")
        rows = listed(given["transitions"], "transitions")
        require(len(rows) >= states * self.actions, "some pair has no transition row")
        state = self._reader(given["states"], states, "state")
        action = self._reader(given["actions"], self.actions, "action")
        start = ((state(name), number(mass)) for name, mass in given["start"].items())
        self.start = distribution(start, "the start")
        self._rows: dict[tuple[int | None, int], tuple[Fraction, Law]] = {}
        for row in rows:
            pace()
            if "outcomes" in row:
                outcomes = keyed(row, "a row", "state action outcomes", "step")["outcomes"]
                triples = [listed(triple, "an outcome", 3) for triple in listed(outcomes, "a row")]
            else:
                reward = keyed(row, "a row", "state action next", "step reward").get("reward", 0)
                paid = reward if isinstance(reward, dict) else dict.fromkeys(row["next"], reward)
                require(paid.keys() <= row["next"].keys(), "a reward names a state not in next")
                triples = [[name, p, paid.get(name, 0)] for name, p in row["next"].items()]
            step = position(row["step"], horizon, "step") if "step" in row else None
            key = step, state(row["state"]) * self.actions + action(row["action"])
            require(key not in self._rows, "a transition row occurs twice")
            self._rows[key] = (
                products((number(p), number(r)) for _, p, r in triples),
                distribution(((state(t), number(p)) for t, p, _ in triples), "a transition row"),
            )
        for pair in range(states * self.actions):
            known = (None, pair) in self._rows
            require(known, f"(state, action) = {divmod(pair, self.actions)} has no transition row")

    @staticmethod
    def _reader(names: Any, size: int, what: str) -> Callable[[Any], int]:
        """`names` is a list of names or a count."""
        if names == size:  # JSON writes an index as text where it is a key
            index = {name: i for i in range(size) for name in (i, str(i))}
        else:
            index = {name: i for i, name in enumerate(listed(names, f"the list of {what}s", size))}
            require(len(index) == size, f"two {what}s have one name")
            require(all(type(name) is str for name in names), f"the name of a {what} is not text")
        return lambda name: position(index.get(name, str(name)), size, what)

    def row(self, h: int, pair: int) -> tuple[Fraction, Law]:
        """The mean reward, and the law of the next state."""
        return self._rows.get((h, pair)) or self._rows[None, pair]

    def advance(self, h: int, pairs: Law) -> Law:
        return combine((mass, self.row(h, pair)[1]) for pair, mass in pairs.items())

    def act(self, states: Law, policy: Any) -> Law:
        return {s * self.actions + policy[s]: mass for s, mass in states.items()}


class Region(NamedTuple):
    """The θ in a box, in a ball about 0 if `norm` is 1 or 2, and within the `inequalities`."""

    low: list[Fraction]
    high: list[Fraction]
    norm: int | None = None
    radius: Fraction = ZERO
    inequalities: Sequence[Inequality] = ()

    def greatest(self, direction: Vector, rows: Sequence[Inequality] = (), y: Any = ()) -> Fraction:
        """A bound on direction·θ, over the θ of the box or the ball that satisfy `rows`.

        Adding y·(limit − row·θ) with y ≥ 0 can only raise it, and then the rows are forgotten.
        """
        require(all(factor >= 0 for factor in y), "a multiplier is negative")
        used = [(factor, *inequality) for factor, inequality in zip(y, rows) if factor]
        added = products((factor, limit) for factor, _, limit in used)
        terms = [(-factor, row) for factor, row, _ in used]
        rest = combine([(1, direction), *terms]) if terms else direction
        if self.norm == 2:
            return added + self.radius * length_above(rest.values())
        if self.norm == 1:
            return added + self.radius * max(map(abs, rest.values()), default=ZERO)
        return added + products((x, (self.high if x > 0 else self.low)[i]) for i, x in rest.items())


class Functions:
    """The class. A *layer* is one f_h, as the list of its values at the pairs s·A + a.

    A finite class lists whole members, and a product class the layers of each step. Both are
    *listed*. In the others, f_h(pair) = design[pair]·θ for any θ in the region of step h.
    """

    KEYS = (
        ("finite", "q"),
        ("product", "layers"),
        ("tabular", "low high"),
        ("linear", "features radius norm"),
        ("polytope", "features A b"),
    )

    def __init__(self, given: dict[str, Any], shape: Sequence[int]) -> None:
        self.horizon, self.states, self.actions = shape
        self.kind, keys = given["kind"], dict(self.KEYS)
        require(self.kind in keys, "the class is of no known kind")
        self._given = keyed(given, "the class", f"kind {keys[self.kind]}", "names")
        self.is_listed = self.kind in ("finite", "product")
        self.design, self.region = lru_cache(4)(self._design), lru_cache(4)(self._region)

    def by_pair(self, table: Any) -> list[Any]:
        rows = listed(table, "a layer", self.states)
        return [entry for row in rows for entry in listed(row, "a layer's row", self.actions)]

    def _values(self, table: Any) -> list[Fraction]:
        return numbers(self.by_pair(table), "a layer")

    def _at(self, h: int, key: str) -> Any:
        return listed(self._given[key], key, self.horizon)[h]

    def count(self, h: int) -> int:
        """The number of layers of a listed class."""
        found = listed(self._given["q"] if self.kind == "finite" else self._at(h, "layers"), "q")
        require(found, "the class is empty")
        return len(found)

    def _features(self, h: int) -> Any:
        features = self._given["features"]
        return self._at(h, "features") if isinstance(features[0][0][0], list) else features

    def width(self, h: int) -> int:
        """The length of θ."""
        return (
            self.states * self.actions if self.kind == "tabular" else len(self._features(h)[0][0])
        )

    def _design(self, h: int) -> list[Vector]:
        width = self.width(h)
        if self.kind == "tabular":
            return [{pair: Fraction(1)} for pair in range(width)]
        return [sparse(numbers(row, "a feature", width)) for row in self.by_pair(self._features(h))]

    def _region(self, h: int) -> Region:
        """The box of a polytope is left empty here. `Claim.region` gives it one."""
        width = self.width(h)
        if self.kind == "tabular":
            ends = self._at(h, "low"), self._at(h, "high")
            low, high = (self._values(e) if type(e) is list else [number(e)] * width for e in ends)
            varying = width if list in map(type, ends) else 1
            require(all(map(operator.le, low[:varying], high)), f"the box of step {h} is empty")
            return Region(low, high)
        if self.kind == "polytope":
            rows = [sparse(numbers(x, "a row of A", width)) for x in listed(self._at(h, "A"), "A")]
            limits = numbers(self._at(h, "b"), "b", len(rows))
            return Region([], [], inequalities=list(zip(rows, limits)))
        norm, radius = self._given["norm"], number(self._at(h, "radius"))
        known = type(norm) in (int, str) and norm in (1, 2, "inf")
        require(known and radius > 0, "the norm or the radius is invalid")
        return Region([-radius] * width, [radius] * width, None if norm == "inf" else norm, radius)

    def layer(self, h: int, name: Any) -> list[Fraction]:
        """The layer with this index, or with these parameters, if it is in the class."""
        if self.kind == "finite":
            member = self._given["q"][position(name, self.count(h), "function")]
            return self._values(listed(member, "a function", self.horizon)[h])
        if self.kind == "product":
            return self._values(self._at(h, "layers")[position(name, self.count(h), "layer")])
        theta, region = numbers(name, "the parameters", self.width(h)), self.region(h)
        for i, (low, x, high) in enumerate(zip(region.low, theta, region.high)):
            if not low <= x <= high:
                fault = "the parameters exceed the radius" if region.radius else "θ leaves the box"
                raise Invalid(f"at step {h}, parameter {i} is {show(x)}, so {fault}")
        if norm := region.norm:
            inside = sum(abs(x) ** norm for x in theta) <= region.radius**norm
            require(inside, f"parameters of step {h} exceed the radius {show(region.radius)}")
        for i, (row, limit) in enumerate(region.inequalities):
            require(dot(row, theta) <= limit, f"parameters of step {h} break inequality {i}")
        return theta if self.kind == "tabular" else [dot(row, theta) for row in self.design(h)]

    def check_whole(self) -> None:
        """Read the parts that no proof uses, too. Only a polytope can be empty after this."""
        for h in range(self.horizon):
            for index in range(self.count(h) if self.is_listed else 0):
                self.layer(h, index)
            if not self.is_listed:
                self.region(h)
            if "features" in self._given and (h == 0 or self._features(h) is not self._features(0)):
                self.design(h)

    def greedy(self, layer: list[Fraction]) -> list[int]:
        """The action at each state. A tie goes to the lowest."""
        rows = (layer[s * self.actions : (s + 1) * self.actions] for s in range(self.states))
        return [row.index(max(row)) for row in rows]


class Claim:
    """The question of a certificate, and the witnesses and the laws that it is about.

    `pace` is called now and then, so that a caller can end a long check by raising an exception.
    """

    def __init__(self, document: dict[str, Any], pace: Callable[[], Any] = lambda: None) -> None:
        self.question, self.family, self.kind = (
            document[k] for k in ("question", "family", "kind")
        )
        self.norm, self.scale = document.get("norm", 2), document.get("scale", "common")
        self.base, self.eps, self.pace = document.get("base"), number(document["eps"]), pace
        require(self.eps > 0, "eps is not positive")
        require(type(self.norm) is int and self.norm in (1, 2), "the norm must be 1 or 2")
        require(self.scale in ("common", "fixed", "each"), "the scale is of no known kind")
        require(self.base in (None, "any") or type(self.base) is int, "the base is malformed")
        require(self.base is None or self.question == "eluder", "only `eluder` has a base")
        self.extents: list[Any] = []  # evidence for `region`
        self.impossible: dict[tuple[int, Pattern], Any] = {}  # evidence for `can_play`
        self.derived = 0
        self._state_laws: list[list[Law]] = []
        self.layer = lru_cache(4096)(lambda h, index: self.functions.layer(h, index))
        self.region = lru_cache(4)(self.bounded_region)
        self._read(document["instance"])

    def _read(self, given: Any) -> None:
        bellman = self.question == "be"
        self.is_table = isinstance(given, dict) and "table" in given
        if self.is_table:
            require(self.question in ("de", "eluder"), "a table has no such dimension")
            rows = listed(keyed(given, "the instance", "table")["table"], "the table")
            # Its rows are read as the members of a finite class, with one step and one state.
            shape = [1, 1, len(rows[0])]
            self.functions = Functions({"kind": "finite", "q": [[[row]] for row in rows]}, shape)
        else:
            keys = "horizon states actions start transitions" if bellman else ""
            extra = "distributions" if self.family == "custom" else ""
            keyed(given, "the instance", f"shape functions {keys} {extra}")
            require(bellman or self.question == "eluder", "a class has no such dimension")
            sizes = listed(given["shape"], "shape", 3)
            shape = [position(size, MOST_TRIPLES + 1, "a size") for size in sizes]
            require(min(shape) > 0, "a size is 0")
            at_most(math.prod(shape), MOST_TRIPLES, "horizon × states × actions")
            self.functions = Functions(given["functions"], shape)
        self.horizon, self.states, self.actions = shape
        self.points = self.states if self.kind == "v" else self.states * self.actions
        require(self.base is None or self.functions.is_listed, "a base needs a listed class")
        for h in range(self.horizon if type(self.base) is int else 0):
            position(self.base, self.functions.count(h), "the base")
        if not bellman:
            require(self.family is self.kind is None, "this dimension has no family or kind")
            return
        families = ("greedy", "dirac", "reachable", "policies", "custom")
        require(self.family in families and self.kind in ("q", "v"), "unknown family or kind")
        self.process = Process(given, shape, self.pace)
        self._reached = [sorted(self.process.start)]
        if self.family == "custom":
            laws = keyed(given["distributions"], "distributions", "laws", "names")["laws"]
            self._custom = listed(laws, "laws", self.horizon)

    def derive(self, entries: int, what: str) -> None:
        """Called before anything large is built."""
        self.pace()
        self.derived += entries
        at_most(entries, MOST_ENTRIES, f"the size of {what}")
        at_most(self.derived, MOST_DERIVED, "the size of all the tables and laws")

    # One witness or one law, by the name that a certificate gives it.

    def _named_layer(self, h: int, name: Any) -> list[Fraction]:
        return self.layer(h, name) if type(name) is int else self.functions.layer(h, name)

    def witness(self, h: int, name: Any) -> Callable[[int], Fraction]:
        """Its value at each point."""
        if self.question == "de":
            return self._named_layer(h, name).__getitem__
        if self.question == "eluder":
            first, second = (self._named_layer(h, f) for f in listed(name, "a difference", 2))
            return lambda pair: first[pair] - second[pair]
        whole = self.functions.kind == "finite"
        here, following = (name, name) if whole else listed(name, "a witness", 2)
        layer, values = self._named_layer(h, here), [ZERO] * self.states
        if h + 1 < self.horizon:
            later, count = self._named_layer(h + 1, following), self.actions
            values = [max(later[s * count : (s + 1) * count]) for s in range(self.states)]

        def residual(pair: int) -> Fraction:
            reward, successors = self.process.row(h, pair)
            return layer[pair] - reward - dot(successors, values)

        if self.kind == "q":
            return residual
        policy = self.functions.greedy(layer)
        return lambda s: residual(s * self.actions + policy[s])

    def law(self, h: int, name: Any) -> Law:
        """If it is in the family."""
        if self.family == "custom":
            table = self._custom[h][position(name, len(self._custom[h]), "law")]
            masses = enumerate(numbers(self.functions.by_pair(table), "a law"))
            share = self.actions if self.kind == "v" else 1
            return distribution(((pair // share, mass) for pair, mass in masses), f"law {name}")
        if self.family in ("greedy", "policies"):
            played, law = h + (self.kind == "q"), self.process.start
            whole = self.family == "greedy" and self.functions.kind == "finite"
            for step, part in enumerate([name] * played if whole else listed(name, "π", played)):
                if self.family == "greedy":
                    policy = self.functions.greedy(self._named_layer(step, part))
                else:
                    policy = listed(part, "the actions of a step", self.states)
                    policy = [position(action, self.actions, "action") for action in policy]
                law = self.process.act(law, policy)
                law = self.process.advance(step, law) if step < h else law
            return law
        if self.is_table or self.kind == "v":
            point = state = position(name, self.points, "column" if self.is_table else "state")
        else:
            state = position(listed(name, "a pair", 2)[0], self.states, "state")
            point = state * self.actions + position(name[1], self.actions, "action")
        if self.family == "reachable":
            require(state in self.reachable(h), f"no policy reaches state {state} at step {h}")
        return {point: Fraction(1)}

    # All of them. An upper bound stays true if these lists hold too much, but not too little.

    def witness_names(self, h: int, base: int | None) -> tuple[int, Iterable[Any]]:
        """How many a listed class has, and which. Of f − g and g − f, one is enough."""
        count = self.functions.count(h)
        if base is not None:
            return count, ([index, base] for index in range(count))
        if self.question == "eluder":
            return math.comb(count, 2), map(list, itertools.combinations(range(count), 2))
        if self.functions.kind == "finite":
            return count, range(count)
        later = self.functions.count(h + 1) if h + 1 < self.horizon else 1
        return count * later, map(list, itertools.product(range(count), range(later)))

    def reachable(self, h: int) -> list[int]:
        while len(self._reached) <= h:
            self.pace()
            step, states = len(self._reached) - 1, self._reached[-1]
            pairs = (s * self.actions + a for s in states for a in range(self.actions))
            self._reached.append(sorted({t for p in pairs for t in self.process.row(step, p)[1]}))
        return self._reached[h]

    def point_masses(self, h: int) -> list[Law]:
        """Every law of the family is a mixture of these."""
        everywhere = self.family in (None, "dirac", "custom")
        states = range(self.states) if everywhere else self.reachable(h)
        count = 1 if self.kind == "v" else self.actions
        self.derive(len(states) * count * LAW_ENTRIES, "the list of points")
        return [{s * count + a: Fraction(1)} for s in states for a in range(count)]

    def laws(self, h: int) -> list[Law]:
        if self.family == "custom":
            return [self.law(h, index) for index in range(len(listed(self._custom[h], "laws")))]
        if self.family not in ("greedy", "policies"):
            return self.point_masses(h)
        if self.family == "greedy" and self.functions.kind == "finite":
            self.derive(self.functions.count(h) * (self.states + h), "the list of laws")
            return distinct(self.law(h, index) for index in range(self.functions.count(h)))
        # In every other class, each step's layer is chosen freely.
        known = self._state_laws
        known += [] if known else [[self.process.start]]
        while len(known) <= h:
            step = len(known) - 1
            known.append(distinct(self.process.advance(step, law) for law in self._pair_laws(step)))
        return known[h] if self.kind == "v" else self._pair_laws(h)

    def _pair_laws(self, h: int) -> list[Law]:
        found: list[Law] = []
        for law in self._state_laws[h]:
            patterns = self.patterns(h, sorted(law), self.family == "greedy")
            found += [self.process.act(law, dict(pattern)) for pattern in patterns]
            at_most(
                len(found) * (self.states + LAW_ENTRIES),
                MOST_ENTRIES,
                "the size of the list of laws",
            )
        return distinct(found)

    def patterns(self, h: int, states: Sequence[int], greedy: bool = True) -> list[Pattern]:
        """Every way to act on `states`, or every way that the greedy policy of a layer might."""
        if greedy and self.functions.is_listed:
            self.derive(self.functions.count(h) * self.states, "the list of patterns")
            layers = (self.layer(h, index) for index in range(self.functions.count(h)))
            policies = map(self.functions.greedy, layers)
            return [tuple((s, policy[s]) for s in states) for policy in policies]
        found: list[Pattern] = [()]
        for s in states:
            self.derive(
                len(found) * self.actions * (len(states) + LAW_ENTRIES), "the list of patterns"
            )
            longer = ((*pattern, (s, a)) for pattern in found for a in range(self.actions))
            found = [pattern for pattern in longer if not greedy or self.can_play(h, pattern)]
        return found

    def preferences(self, h: int, pattern: Pattern) -> tuple[list[Inequality], list[bool]]:
        """The inequalities on a θ that plays the pattern, and which of them are strict."""
        design, rows = self.functions.design(h), list(self.region(h).inequalities)
        strict = [False] * len(rows)
        for s, a in pattern:
            for other in (b for b in range(self.actions) if b != a):
                rival, own = design[s * self.actions + other], design[s * self.actions + a]
                rows.append((combine([(1, rival), (-1, own)]), ZERO))
                strict.append(other < a)
        return rows, strict

    def can_play(self, h: int, pattern: Pattern) -> bool:
        """False only if no layer of a continuous class plays the pattern."""
        region = self.region(h)
        if self.functions.kind == "tabular":  # at best, the action is high and the others are low
            s, a = pattern[-1]
            lows = region.low[s * self.actions : (s + 1) * self.actions]
            top = region.high[s * self.actions + a]
            return all(low < top for low in lows[:a]) and all(low <= top for low in lows[a:])
        if (h, pattern) not in self.impossible:
            return True
        # For a θ that plays it, the bound on 0·θ is ≥ 0, and > 0 if it uses a strict inequality.
        rows, strict = self.preferences(h, pattern)
        y = numbers(self.impossible[h, pattern], "the multipliers of a pattern", len(rows))
        bound = region.greatest({}, rows, y)
        refuted = bound < 0 or (bound == 0 and any(itertools.compress(y, strict)))
        require(refuted, f"the pattern {pattern} of step {h} is not shown to be impossible")
        return False

    def bounded_region(self, h: int) -> Region:
        """A polytope gets a box around it: if y ≥ 0 and yA = ±e_i, then ±θ_i ≤ y·b."""
        region, ends = self.functions.region(h), []
        if self.functions.kind != "polytope":
            return region
        width, rows = self.functions.width(h), region.inequalities
        evidence = listed(listed(self.extents, "extents", self.horizon)[h], "extents", 2 * width)
        for (i, sign), given in zip(itertools.product(range(width), (-1, 1)), evidence):
            y = numbers(given, "the multipliers of an extent", len(rows))
            total = combine((factor, row) for factor, (row, _) in zip(y, rows))
            require(min(y) >= 0 and total == {i: sign}, f"parameter {i} of step {h} has no bound")
            ends.append(sign * products((factor, limit) for factor, (_, limit) in zip(y, rows)))
        require(all(map(operator.le, ends[::2], ends[1::2])), "the polytope is empty")
        return region._replace(low=ends[::2], high=ends[1::2])


# PART 3. THE LOWER BOUND --------------------------------------------------------------------------


def check_lower(claim: Claim, document: dict[str, Any]) -> None:
    """The sequence is valid, straight from the definition."""
    length = position(document["lower"], 10**9, "the lower bound")
    elements = listed(document["sequence"], f"to prove {length}, sequence", length)
    names = listed(document["witnesses"], f"to prove {length}, witnesses", length)
    require(not claim.is_table or document["step"] is None, "a table has no steps")
    h = 0 if claim.is_table else position(document["step"], claim.horizon, "step")
    scale = number(document["scale_squared"])
    require(scale >= claim.eps**2, f"the scale ε′ is below ε: ε′² is {show(scale)}")
    require(claim.scale != "fixed" or scale == claim.eps**2, "the scale is fixed, but ε′ is not ε")
    if length and claim.functions.kind == "polytope":  # one empty step would empty the class
        origins = [[0] * claim.functions.width(step) for step in range(claim.horizon)]
        for step, theta in enumerate(
            listed(document.get("member", origins), "member", len(origins))
        ):
            if step != h:
                claim.functions.layer(step, theta)
    laws = []
    for i, (element, name) in enumerate(zip(elements, names)):
        where = f"element {i} ({element!r:.40})"
        try:
            laws.append(claim.law(h, element))
            witness = cache(claim.witness(h, name))
            if claim.base is not None:
                base = names[0][1] if claim.base == "any" else claim.base
                require(name[1] == base, f"its witness is not measured from base {base!r:.40}")
        except Invalid as fault:
            raise Invalid(f"{where}: {fault}") from None
        *before, own = (mean(witness, law) for law in laws)
        load = sum(x * x for x in before) if claim.norm == 2 else sum(map(abs, before)) ** 2
        if claim.scale == "each":
            scale = max(claim.eps**2, Fraction(load))
        if load > scale:
            raise Invalid(
                f"witness {i} is too large on the elements before {where}: the square of its "
                f"norm there is {show(load)}, and ε′² is {show(scale)}"
            )
        if own * own <= scale:
            raise Invalid(
                f"witness {i} does not exceed ε′ on its own {where}: the square of its mean is "
                f"{show(own * own)}, and ε′² is {show(scale)}"
            )


# PART 4. THE UPPER BOUND FOR A TABLE --------------------------------------------------------------


def replay(root: Any, steps: Any, apply: Callable[[Any, str, list[int]], Iterable[Any]]) -> None:
    """A proof refutes a goal. Each step replaces the current goal by none or more, depth first.

    A rule is sound if, whenever the goal has a solution, so has one of the goals that replace it.
    """
    at_most(len(listed(steps, "a list of steps")), MOST_STEPS, "the number of steps")
    for i, step in enumerate(steps):
        if not _STEP.fullmatch(step):
            raise Invalid(f"proof step {i} ({step!r:.60}) is not a word and then whole numbers")
    pending, used = [iter([root])], 0
    try:
        while pending:
            if (goal := next(pending[-1], None)) is None:
                pending.pop()
                continue
            used += 1
            require(used <= len(steps), "the proof ends, but a goal is still open")
            at_most(len(pending), MOST_DEPTH, "the number of open goals")
            rule, *arguments = steps[used - 1].split()
            pending.append(iter(apply(goal, rule, list(map(int, arguments)))))
    except Invalid as fault:
        text = f" ({steps[used - 1]!r:.60})" if used <= len(steps) else ""
        raise type(fault)(f"proof step {used - 1}{text}: {fault}") from None
    require(used == len(steps), f"the proof is complete after {used} of its {len(steps)} steps")


_STEP = re.compile(r"[a-z]{1,10}(?: [0-9]{1,18}){0,10000}")


class Goal(NamedTuple):
    """The middle part of a sequence, which is still to be chosen.

    A solution is a whole number t in low..high, and `need` elements (row, column) taken from `rows`
    and `columns`, such that

    - for each element: rows[row] + the row's costs at the columns before it ≤ t < its own cost;
    - for each (row, load) in `later`: load + the row's costs at all the columns ≤ t.

    So `rows` has the loads from the part before, and `later` the witnesses of the part after. With
    the scale "each", every one of these conditions has its own t, and low..high never narrows.
    """

    need: int
    low: int
    high: int
    columns: list[int]
    rows: dict[int, int]
    later: list[tuple[int, int]]


class Table:
    """cost[row][column] is the square (or the size) of a mean, in a unit that makes it whole.

    Loads are then whole too, so t, which is ε′² (or ε′) in that unit, may be rounded down.
    """

    def __init__(self, claim: Claim, h: int, base: int | None) -> None:
        (count, names), laws = claim.witness_names(h, base), claim.laws(h)
        claim.derive(count * max(claim.states, sum(map(len, laws))), "the table")
        means, unit, bits = [], 1, 0
        for witness in (cache(claim.witness(h, name)) for name in names):
            claim.pace()
            means.append([abs(mean(witness, law)) for law in laws])
            bits = max([bits, *(math.floor(size).bit_length() for size in means[-1])])
            for denominator in {size.denominator for size in means[-1]}:
                unit = math.lcm(unit, denominator)
                each = 2 * (bits + unit.bit_length())
                at_most(each * count * len(laws), MOST_BITS, "the table, in bits,")
        self.cost = [
            [(size.numerator * (unit // size.denominator)) ** claim.norm for size in row]
            for row in means
        ]
        self.each, self.pace = claim.scale == "each", claim.pace
        self.low = math.floor((claim.eps * unit) ** claim.norm)
        greatest = max(itertools.chain([0], *self.cost))
        self.high = self.low if claim.scale == "fixed" else greatest - 1
        # Equal columns never both occur. Of equal rows, one can stand for all.
        self.rows, self.columns = _firsts(map(tuple, self.cost)), _firsts(zip(*self.cost))
        self.kept: dict[int, Goal] = {}
        self._kept_entries = 0

    def root(self, need: int) -> Goal:
        return Goal(need, self.low, self.high, self.columns, dict.fromkeys(self.rows, 0), [])

    def apply(self, given: Goal, rule: str, arguments: list[int]) -> Iterable[Goal]:
        goal = self.tidy(given)
        if goal is None:
            require(rule == "count" and not arguments, "the goal is already refuted by counting")
            return ()
        return self.expand(goal, rule, arguments)

    def expand(self, goal: Goal, rule: str, arguments: list[int]) -> Iterable[Goal]:
        require(goal.need > 0, "the goal needs no more elements, so it has a solution")
        if rule == "count":
            raise Invalid(
                f"{goal.need} elements are needed, and {len(goal.rows)} rows and "
                f"{len(goal.columns)} columns are left"
            )
        if rule in ("weigh", "last"):
            listed(arguments, "the weights", len(goal.later) + (rule == "last"))
            return self.weigh(goal, arguments) if rule == "weigh" else self.last(goal, arguments)
        if rule in ("first", "skim") and not arguments:
            return self.first(goal, forget=rule == "skim")
        if rule == "split":
            return self.split(goal, *listed(arguments, "the entry", 2))
        rules: dict[str, Callable[[Goal, int], Iterable[Goal]]] = {
            "row": self.without_row,
            "column": self.without_column,
            "keep": self.keep,
            "like": self.like,
        }
        require(rule in rules and len(arguments) == 1, "there is no such rule")
        return rules[rule](goal, arguments[0])

    def tidy(self, goal: Goal) -> Goal | None:
        """Forget what no solution can use, and what cannot matter. None if too little is left."""
        self.pace()
        need, low, high, columns, rows, later = goal
        for row, load in later:
            cost, room = self.cost[row], high - load
            columns = [j for j in columns if cost[j] <= room]
        if low > high or len(columns) < need:
            return None
        live, witnessed = {}, set()
        for row, load in rows.items():
            cost, floor = self.cost[row], max(low, load)
            if load <= high and (exceeded := [j for j in columns if cost[j] > floor]):
                live[row] = load
                witnessed.update(exceeded)
        if len(witnessed) < need or (len(live) < need and not self.each):
            return None
        goal = Goal(need, low, high, sorted(witnessed), live, [])
        goal.later.extend(entry for entry in later if not self._harmless(goal, *entry))
        return goal

    def _harmless(self, goal: Goal, row: int, load: int) -> bool:
        """Whether a later witness would accept all the goal's columns at once."""
        total = load + sum(map(self.cost[row].__getitem__, goal.columns))
        return total <= (goal.high if self.each else goal.low)

    def _scales(self, goal: Goal, low: int, high: int) -> tuple[int, int]:
        """The goal's range, once one condition has put its t in low..high."""
        return (goal.low, goal.high) if self.each else (max(goal.low, low), min(goal.high, high))

    def split(self, goal: Goal, row: int, column: int) -> Iterable[Goal]:
        """The common t is below this entry, or it is not."""
        require(row in goal.rows and column in goal.columns, "the goal has no such entry")
        t = self.cost[row][column] - 1
        require(not self.each and goal.low <= t < goal.high, "the range cannot be split there")
        return goal._replace(high=t), goal._replace(low=t + 1)

    def without_row(self, goal: Goal, row: int) -> Iterable[Goal]:
        """At most one element uses this row. Delete it."""
        require(not self.each and row in goal.rows, "this row cannot be set aside")
        rows = {other: load for other, load in goal.rows.items() if other != row}
        return [goal._replace(need=goal.need - 1, rows=rows)]

    def without_column(self, goal: Goal, column: int) -> Iterable[Goal]:
        """At most one element uses this column. Delete it."""
        return [goal._replace(need=goal.need - 1, columns=[j for j in goal.columns if j != column])]

    def first(self, goal: Goal, forget: bool) -> Iterator[Goal]:
        """One goal for each column that might come first. It adds its costs to every load.

        `skim` then forgets the loads of the rows that are left, which only makes a goal easier.
        """

        def after(column: int) -> tuple[int, int, dict[int, int]]:
            entries = [(row, load, self.cost[row][column]) for row, load in goal.rows.items()]
            able = [(load, own) for _, load, own in entries if own > max(goal.low, load)]
            low, high = self._scales(goal, min(able)[0], max(own for _, own in able) - 1)
            rows = {row: load + own for row, load, own in entries if load + own <= high}
            return low, high, dict.fromkeys(rows, 0) if forget else rows

        order = []  # the easiest goal first, so that others may be like it
        for column in goal.columns:
            if len(rows := after(column)[2]) >= goal.need - 1 or self.each:
                order.append((-len(rows), sum(rows.values()), column))
        for _, _, column in sorted(order):
            low, high, rows = after(column)
            later = [(row, load + self.cost[row][column]) for row, load in goal.later]
            others = [j for j in goal.columns if j != column]
            yield Goal(goal.need - 1, low, high, others, rows, later)

    def _prices(self, goal: Goal, weights: list[int]) -> tuple[int, list[int]]:
        """The weighted sum of the later loads, and what each column would add to it."""
        loads, prices = 0, [0] * len(goal.columns)
        for weight, (row, load) in zip(weights, goal.later):
            if weight:
                cost = self.cost[row]
                loads += weight * load
                prices = [price + weight * cost[j] for price, j in zip(prices, goal.columns)]
        return loads, prices

    def weigh(self, goal: Goal, weights: list[int]) -> list[Goal]:
        """A weighted mean of the later loads is at most t, and at least with the cheapest columns.

        That raises `low`, and rules out each column that is too dear even beside the cheapest.
        """
        (loads, prices), mass = self._prices(goal, weights), sum(weights)
        require(mass > 0, "the weights are all 0")
        cheapest = sorted(prices)[: goal.need]
        least = loads + sum(cheapest)
        if least > mass * goal.high:
            return []
        dearest = mass * goal.high - least + cheapest[-1]
        columns = [j for j, price in zip(goal.columns, prices) if price <= dearest]
        return [goal._replace(low=self._scales(goal, least // mass, goal.high)[0], columns=columns)]

    def last(self, goal: Goal, weights: list[int]) -> Iterator[Goal]:
        """One goal for each element that might come last. Its row joins the later witnesses.

        An element is passed over if even the cheapest columns before it would overload its row, or
        the weighted sum of `weigh`, in which its row has the last of the weights.
        """
        need, low, high, columns, rows, later = goal
        *old, new = weights
        (loads, prices), mass = self._prices(goal, old), sum(old)

        def weight(row: int) -> int:
            return sum([c if c < high else high for c in map(self.cost[row].__getitem__, columns)])

        for row in sorted(rows, key=weight):  # the easiest goals first
            costs = list(map(self.cost[row].__getitem__, columns))
            if (own_load := rows[row] + sum(sorted(costs)[: need - 1])) > high:
                continue
            mixed = sorted([price + new * cost for price, cost in zip(prices, costs)])
            least = loads + new * rows[row] + sum(mixed[: need - 1])
            floor = max(low, own_load)
            able = [(p, -cost, j) for p, cost, j in zip(prices, costs, columns) if cost > floor]
            for price, _, column in sorted(able):
                top = min(high, self.cost[row][column] - 1)  # this element's t is at most this
                if least + price > mass * (high if self.each else top) + new * top:
                    continue
                after = [(other, load + self.cost[other][column]) for other, load in later]
                # With its own scale, the row's lower ceiling counts as a load that it has already.
                after.append((row, rows[row] + (high - top if self.each else 0)))
                scales = self._scales(goal, max(own_load, *(load for _, load in after)), top)
                yield Goal(need - 1, *scales, [j for j in columns if j != column], rows, after)

    def keep(self, goal: Goal, name: int) -> Iterator[Goal]:
        """The same goal. `replay` comes back here only once it is refuted, and then it is kept."""
        yield goal
        self._kept_entries += len(goal.rows) + len(goal.columns) + len(goal.later)
        at_most(self._kept_entries, MOST_KEPT, "the size of the goals that are kept")
        self.kept[name] = goal

    def like(self, goal: Goal, name: int) -> Iterable[Goal]:
        """A goal that was easier to solve has been refuted."""
        require(name in self.kept, "no goal of that name has been refuted")
        require(self.easier(self.kept[name], goal), "the goal that was kept is not an easier one")
        return ()

    def easier(self, easy: Goal, hard: Goal) -> bool:
        """Whether every solution of `hard`, cut to length, solves `easy`."""

        def implied(row: int, load: int) -> bool:
            return self._harmless(hard, row, load) or any(
                load <= heavier and all(self.cost[row][j] <= self.cost[r][j] for j in hard.columns)
                for r, heavier in hard.later
            )

        return (
            easy.need <= hard.need
            and easy.low <= hard.low
            and hard.high <= easy.high
            and all(row in easy.rows and easy.rows[row] <= load for row, load in hard.rows.items())
            and set(easy.columns).issuperset(hard.columns)
            and all(implied(row, load) for row, load in easy.later)
        )


def _firsts(items: Iterable[Any]) -> list[int]:
    first: dict[Any, int] = {}
    return [i for i, item in enumerate(items) if first.setdefault(item, i) == i]


# PART 5. THE UPPER BOUND FOR A CONTINUOUS CLASS ---------------------------------------------------


class Space:
    """A witness is a point z, and its mean under a law is x·z, for a vector x of that law.

    The coordinates of z are ("f", i) for θ; ("g", i) for the second θ of a difference, or ("V", s)
    for the next step's max_a f(s, a) in a residual; and ("1", 0), which is always 1.
    """

    def __init__(self, claim: Claim, h: int, laws: list[Law]) -> None:
        require(claim.kind != "v", "a continuous class has no proofs for the V-type")
        self.claim, self.h, self.region = claim, h, claim.region(h)
        design, width = claim.functions.design(h), claim.functions.width(h)
        claim.derive(sum(map(len, laws)) * max(map(len, design)) + width, "the vectors of the laws")
        self.has_next = claim.question == "be" and h + 1 < claim.horizon
        self.signs = (1, -1) if claim.question == "be" else (1,)  # −(f − g) is a difference too

        @cache
        def vector(pair: int) -> Vector:
            own = {("f", i): x for i, x in design[pair].items()}
            if claim.question == "eluder":
                return own | {("g", i): -x for i, x in design[pair].items()}
            reward, successors = claim.process.row(h, pair)
            values = {("V", s): -p for s, p in successors.items() if self.has_next}
            return own | values | {("1", 0): -reward}

        vectors = [combine((mass, vector(pair)) for pair, mass in law.items()) for law in laws]
        # Laws whose vectors are equal or opposite never both occur.
        self.vectors = distinct(combine([(1 if x[min(x)] > 0 else -1, x)]) for x in vectors if x)
        self.successors = sorted({s for x in self.vectors for block, s in x if block == "V"})
        self.values = self._value_box()
        self.sizes = [
            max(self.greatest(combine([(sign, x)])) for sign in self.signs) for x in self.vectors
        ]

    def _value_box(self) -> Region:
        """A box that holds V. It is exactly the set of all V for a tabular class."""
        claim = self.claim
        low, high = [ZERO] * claim.states, [ZERO] * claim.states
        for s in self.successors:
            design, region = claim.functions.design(self.h + 1), claim.region(self.h + 1)
            rows = design[s * claim.actions : (s + 1) * claim.actions]
            low[s] = max(-region.greatest(combine([(-1, row)])) for row in rows)
            high[s] = max(region.greatest(row) for row in rows)
        return Region(low, high)

    def pieces(self, by_pattern: bool) -> Sequence[Pattern | None]:
        """Convex sets that cover the witnesses: one with V in its box, or one for each pattern."""
        if by_pattern and self.has_next:
            return self.claim.patterns(self.h + 1, self.successors)
        return [None]

    def blocks(self, x: Vector, piece: Pattern | None) -> list[tuple[Vector, Region, Any]]:
        """x·z less its constant has two parts. For each: a direction, a region and inequalities."""
        claim, region = self.claim, self.region
        f, g, values = ({i: v for (b, i), v in x.items() if b == block} for block in "fgV")
        first = f, region, region.inequalities
        if claim.question == "eluder":
            return [first, (g, region, region.inequalities)]
        if piece is None:
            return [first, (values, self.values, ())]
        design, policy = claim.functions.design(self.h + 1), dict(piece)
        linear = combine((v, design[s * claim.actions + policy[s]]) for s, v in values.items())
        return [first, (linear, claim.region(self.h + 1), claim.preferences(self.h + 1, piece)[0])]

    def greatest(self, x: Vector, piece: Pattern | None = None, y: Any = ((), ())) -> Fraction:
        """A bound on x·z over a piece. `y` has multipliers for the inequalities of each part."""
        (f, here, rows), (g, there, more) = self.blocks(x, piece)
        return here.greatest(f, rows, y[0]) + there.greatest(g, more, y[1]) + x.get(("1", 0), ZERO)

    def excess(
        self, x: Vector, given: Sequence[int], piece: Any, evidence: Any, scales: Sequence[Fraction]
    ) -> Fraction:
        """A bound on x·z − ε′, for z in the piece with a load within ε′ on the `given` laws.

        For any a: x·z = (x − Σ a_j x_j)·z + Σ a_j (x_j·z), and the last sum is at most ε′‖a‖.
        The result is linear in ε′, so it is greatest at one end of the `scales`.
        """
        a, *y = (numbers(part, "evidence") for part in listed(evidence, "evidence", 3))
        terms = zip(listed(a, "the coefficients", len(given)), given)
        rest = combine([(1, x), *((-factor, self.vectors[j]) for factor, j in terms)])
        size = length_above(a) if self.claim.norm == 2 else max(map(abs, a), default=ZERO)
        return self.greatest(rest, piece, y) + max(scale * (size - 1) for scale in scales)


def check_sets(space: Space, proof: dict[str, Any]) -> None:
    """The scales from ε up are cut into bands. In each, no valid set is larger than the bound."""
    claim, low, pieces = space.claim, space.claim.eps, space.pieces(proof["by_pattern"] is True)
    cuts = numbers(proof["cuts"], "cuts")
    require(claim.scale == "common" or not cuts, "only a common scale can be cut into bands")
    top = low if claim.scale == "fixed" else max([low, *cuts, *space.sizes])
    for high, band in zip([*cuts, top], listed(proof["bands"], "bands", len(cuts) + 1)):
        require(low <= high, "the cuts must increase from ε")
        try:
            keyed(band, "a band", "facts cores limits")
            _check_facts(space, pieces, (low, high), band["facts"])
            check_limits(space, low, band, proof["bound"])
        except Invalid as fault:
            raise type(fault)(f"for ε′ from {show(low)} to {show(high)}, {fault}") from None
        low = high


def _law_set(space: Space, indices: Any) -> frozenset[int]:
    found = frozenset(position(j, len(space.vectors), "law") for j in listed(indices, "a set"))
    require(len(found) == len(indices), "a set names a law twice")
    return found


def _check_facts(space: Space, pieces: Any, scales: Any, facts: Any) -> None:
    """A fact says that a law cannot come after all of some given laws."""
    sides = list(itertools.product(space.signs, pieces))
    for i, (law, given, evidence) in enumerate(listed(facts, "facts")):
        space.claim.pace()
        _law_set(space, given)
        x = space.vectors[position(law, len(space.vectors), "law")]
        for (sign, piece), part in zip(sides, listed(evidence, "a fact's evidence", len(sides))):
            if (excess := space.excess(combine([(sign, x)]), given, piece, part, scales)) > 0:
                raise Invalid(
                    f"fact {i} does not show that law {law} depends on {given}: its mean might "
                    f"exceed ε′ by {show(excess)}"
                )


def check_limits(space: Space, low: Fraction, band: dict[str, Any], bound: int) -> None:
    """A limit says that a valid sequence has at most so many laws from some set.

    In a *core*, the facts rule out each law after all the others, so one is missing. Other limits
    come from a case analysis on those before.
    """
    facts = [(law, frozenset(given)) for law, given, _ in band["facts"]]
    limits: list[tuple[frozenset[int], int]] = []
    for indices in listed(band["cores"], "cores"):
        used = [facts[position(i, len(facts), "fact")] for i in listed(indices, "a core")]
        core = frozenset(law for law, _ in used)
        closed = core and all(given <= core - {law} for law, given in used)
        require(closed, f"core {len(limits)} has a fact that rests on a law outside the rest of it")
        limits.append((core, len(core) - 1))

    def apply(goal: Any, rule: str, arguments: list[int]) -> Iterable[Any]:
        """A solution is a valid set: all of `chosen`, and `need` more laws from `free`."""
        space.claim.pace()
        chosen, free, need = goal
        require(rule in ("try", "use") and len(arguments) == 1, "there is no such rule")
        if rule == "try":
            law = {arguments[0]}
            require(law <= free, "that law is not free")
            goals = [(chosen | law, free - law, need - 1), (chosen, free - law, need)]
        else:
            members, most = limits[position(arguments[0], len(limits), "limit")]
            room = most - len(chosen & members)
            if room < 0 or len(free - members) + room < need:
                return []
            require(room == 0, f"the limit leaves room for {room} more of its laws")
            goals = [(chosen, free - members, need)]
        return [goal for goal in goals if len(goal[1]) >= goal[2]]

    for indices, most, steps in listed(band["limits"], "limits"):
        members = _law_set(space, indices)
        replay((frozenset(), members, position(most, len(members), "a limit") + 1), steps, apply)
        limits.append((members, most))
    usable = {j for j, size in enumerate(space.sizes) if size > low}
    members, most = limits[-1] if limits else (frozenset(), 0)
    proven = most + len(usable - members)
    require(proven <= bound, f"the last limit proves only {proven}, and not {bound}")


def centred(space: Space) -> tuple[list[Any], list[Vector], dict[str, Region]]:
    """The coordinates in use, the vectors with z measured from the middles, and the regions."""
    regions = {"f": space.region, "g": space.region, "V": space.values}
    vectors = []
    for x in space.vectors:
        ends = ((v, regions[b].low[i] + regions[b].high[i]) for (b, i), v in x.items() if b != "1")
        vectors.append(x | {("1", 0): x.get(("1", 0), ZERO) + sum(v * e / 2 for v, e in ends)})
    regions["1"] = Region([Fraction(-1)], [Fraction(1)])
    return sorted({key for x in vectors for key in x}), vectors, regions


def check_determinant(space: Space, proof: dict[str, Any]) -> None:
    """Let W be diagonal with zᵀWz ≤ c for every witness, and Λ = W + Σ xxᵀ/ε² along a sequence.

    An element's witness has zᵀΛz ≤ c + u and (x·z)²/ε² > u, where u = ε′²/ε² ≥ 1. By the inequality
    of Cauchy and Schwarz, the element multiplies det Λ by more than 1 + 1/(1 + c). But for any
    triangular L of size d, det Λ·(det L)² ≤ (trace(LᵀΛL)/d)^d, by the inequality of the means.
    Together they give a strict inequality, provided that det L is not 0.
    """
    keys, vectors, regions = centred(space)
    size, length = len(keys), proof["bound"] + 1
    at_most(size, MOST_COORDINATES, "the number of coordinates")
    space.claim.derive(size * sum(map(len, vectors)) + 10 * length, "the determinant bound")
    weights = dict(zip(keys, numbers(proof["weights"], "weights", size)))
    lines = listed(proof["factor"], "the factor", size)
    factor = {key: numbers(lines[i], "a row of the factor", i + 1) for i, key in enumerate(keys)}
    require(size and min(weights.values()) > 0, "a weight is not positive")
    require(all(row[-1] for row in factor.values()), "the factor has a 0 on its diagonal")
    c = ZERO
    for block, region in regions.items():
        own = [(weight, i) for (b, i), weight in weights.items() if b == block]
        terms = [weight * ((region.high[i] - region.low[i]) / 2) ** 2 for weight, i in own]
        c += max(terms, default=ZERO) if region.norm else sum(terms)
    c = Fraction(math.ceil(c * 2**20), 2**20)
    require(c <= 1000, "the weights are too large")
    images = (combine((v, sparse(factor[key])) for key, v in x.items()) for x in vectors)
    gains = sorted((dot(image, image) / space.claim.eps**2 for image in images), reverse=True)
    # The gain is convex, so a mixture of point masses gains no more than the best of them.
    trace = length * gains[0] if proof["by_points"] is True else sum(gains[:length])
    trace += sum(weights[key] * entry**2 for key in keys for entry in factor[key])
    average = Fraction(math.ceil(trace * 2**40 / size), 2**40)
    require(average <= 1000, "the factor is too large")
    start = math.prod(weights[key] * factor[key][-1] ** 2 for key in keys)
    if start * (1 + 1 / (1 + c)) ** length < average**size:
        raise Invalid(f"the determinant leaves room for {length} elements")


# PART 6. THE WHOLE CERTIFICATE --------------------------------------------------------------------

_RULES = {
    "size": "",
    "same": "case",
    "table": "steps",
    "sets": "by_pattern cuts bands",
    "determinant": "by_points weights factor",
}
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def cases(claim: Claim) -> Iterator[tuple[int, int | None]]:
    """The (step, base) over which the dimension is a maximum."""
    for h in range(claim.horizon):
        if claim.base == "any":
            yield from ((h, base) for base in range(claim.functions.count(h)))
        else:
            yield h, claim.base


def size_bound(claim: Claim, h: int, base: int | None) -> int | None:
    """The number of laws or of witnesses, where it is known without a table."""
    sizes = []
    if claim.family in (None, "dirac"):
        sizes.append(claim.points)
    elif claim.family in ("reachable", "custom"):
        sizes.append(len(claim.laws(h)))
    elif claim.family == "greedy" and claim.functions.kind == "finite":
        sizes.append(claim.functions.count(h))
    if claim.functions.is_listed and claim.scale != "each":
        sizes.append(claim.witness_names(h, base)[0])
    return min(sizes, default=None)


def check_upper(claim: Claim, upper: int, given: Any) -> None:
    keyed(given, "upper_proof", "cases", "extents impossible")
    claim.extents = given.get("extents", [])
    for h, pattern, y in listed(given.get("impossible", []), "impossible"):
        claim.impossible[h, tuple(map(tuple, pattern))] = y
    questions = list(cases(claim))
    proofs = listed(given["cases"], "the list of cases", len(questions))
    for proof in proofs:  # the form of all, before any long work
        require(proof["rule"] in _RULES, "a case has no known rule")
        keyed(proof, "a case", f"rule bound {_RULES[proof['rule']]}")
        position(proof["bound"], upper + 1, "a case's bound")
    for index, (h, base) in enumerate(questions):
        try:
            _check_case(claim, questions, proofs, index)
        except Invalid as fault:
            where = "" if claim.is_table else f" at step {h}"
            where += "" if base is None else f" with base {base}"
            raise Invalid(f"the upper bound fails{where}: {fault}") from None


def _check_case(claim: Claim, questions: list[Any], proofs: list[Any], index: int) -> None:
    (h, base), proof = questions[index], proofs[index]
    rule, bound = proof["rule"], proof["bound"]
    if rule == "size":
        size = size_bound(claim, h, base)
        require(size is not None and size <= bound, f"counting gives {size}, and not {bound}")
        return
    require(
        (rule in ("same", "table")) == claim.functions.is_listed, "the rule is for other classes"
    )
    if rule == "table":
        table = Table(claim, h, base)
        replay(table.root(bound + 1), proof["steps"], table.apply)
    elif rule == "same":
        twin = position(proof["case"], len(proofs), "the case")
        proven = proofs[twin]["rule"] != "same" and proofs[twin]["bound"] <= bound
        require(proven, f"case {twin} has no proof of its own for the bound {bound}")
        mine, other = Table(claim, h, base), Table(claim, *questions[twin])
        require((mine.cost, mine.low) == (other.cost, other.low), f"case {twin} has another table")
    elif rule == "sets":
        check_sets(Space(claim, h, claim.laws(h)), proof)
    else:
        laws = claim.point_masses(h) if proof["by_points"] is True else claim.laws(h)
        check_determinant(Space(claim, h, laws), proof)


def fingerprint(instance: Any) -> str:
    text = json.dumps(instance, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


class Verdict(NamedTuple):
    """The bounds are None unless they are proven."""

    lower: int | None
    upper: int | None
    message: str


def check(document: Any, pace: Callable[[], Any] = lambda: None) -> Verdict:
    """What the parsed JSON of a certificate proves."""
    try:
        version = document["version"]
        known = document["format"] == "beopt-certificate" and type(version) is int
        require(known and version in (1, 2), "this is not a beopt certificate of version 1 or 2")
        keys = "format version question family kind step eps lower scale_squared sequence witnesses"
        added = ("upper upper_proof", "norm scale base member") if version == 2 else ("", "")
        keyed(document, "the certificate", f"{keys} instance instance_sha256 {added[0]}", added[1])
        claim, upper = Claim(document, pace), document.get("upper")
        claim.functions.check_whole()
        for h in range(claim.horizon if claim.family == "custom" else 0):
            claim.laws(h)
        check_lower(claim, document)
        unchanged = fingerprint(document["instance"]) == document["instance_sha256"]
        require(unchanged, "the instance was changed after the certificate was written")
        if upper is None:
            require(document.get("upper_proof") is None, "there is a proof, but no upper bound")
        else:
            position(upper, 10**9, "the upper bound")
            require(upper >= document["lower"], f"the upper bound {upper} is below the lower one")
            check_upper(claim, upper, document["upper_proof"])
        return Verdict(document["lower"], upper, _in_words(claim, document))
    except Invalid as fault:
        return Verdict(None, None, f"INVALID: {fault}.")
    except _MALFORMED as error:
        return Verdict(None, None, f"INVALID: the certificate is malformed ({error!r:.80}).")


def _in_words(claim: Claim, document: dict[str, Any]) -> str:
    """ε is given in full, however long: a dimension jumps at a tie, so rounding could hide one."""
    lower, upper, functions = document["lower"], document.get("upper"), claim.functions
    name = {"de": "distributional eluder", "eluder": "eluder", "be": "Bellman Eluder"}
    notes = [claim.family, f"{claim.kind.upper()}-type"] if claim.family else []
    notes += ["norm 1"] * (claim.norm == 1) + [f"scale {claim.scale}"] * (claim.scale != "common")
    notes += [f"base {claim.base}"] * (claim.base is not None)
    title = f"{name[claim.question]} dimension" + (f" ({', '.join(notes)})" if notes else "")
    subject = f"a {functions.kind} class" + (" and its MDP" if claim.family else "")
    subject += f", with H = {claim.horizon}, S = {claim.states} and A = {claim.actions}"
    if claim.is_table:
        subject = f"a {functions.count(0)} × {claim.points} table"
    value = f"exactly {lower}" if lower == upper else f"at least {lower} and at most {upper}"
    scope = "Both bounds were checked, in integers and fractions."
    if upper is None:
        value = f"at least {lower}"
        scope = "Only this lower bound was checked, in fractions. The upper bound was not."
    return (
        f"Valid: the {title} at ε = {document['eps']} is {value}.\n{scope}\n"
        f"The instance is {subject}.\nIts SHA-256 is {document['instance_sha256']}."
    )


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "a key occurs twice in one object")
    return dict(pairs)


def main(arguments: Sequence[str]) -> int:
    if len(arguments) != 1:
        print("usage: python THIS_FILE CERTIFICATE.json")
        return 1
    try:
        with open(arguments[0], "rb") as file:
            content = file.read(MOST_BYTES + 1)
        require(len(content) <= MOST_BYTES, f"the file is larger than {MOST_BYTES:,} bytes")
        verdict = check(json.loads(content, object_pairs_hook=_unique_keys))
    except (Invalid, OSError, ValueError, RecursionError) as error:
        verdict = Verdict(None, None, f"INVALID: {arguments[0]} cannot be read: {error}.")
    encoding = sys.stdout.encoding or "ascii"
    print(verdict.message.encode(encoding, "backslashreplace").decode(encoding))
    return int(verdict.lower is None)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
