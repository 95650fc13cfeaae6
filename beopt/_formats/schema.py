"""The keys of a model file, and its JSON Schema."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError, create_model

from beopt._errors import InputError, brief, suggestion
from beopt._formats.classes import AnyClass
from beopt._formats.keys import (
    ARRAY,
    BY_STATE,
    NUMBER,
    REFERENCE,
    Array,
    Names,
    Number,
    Reference,
    Strict,
    described,
)
from beopt._model.known import QUANTITIES
from beopt._model.measures import OPTIONS

FORMAT, VERSION = "beopt-model", 2


class Row(Strict):
    """The outcomes of one state and action: `next` with `reward`, or else `outcomes`."""

    step: int | None = Field(None, description="Overrides the row without a step, at this step.")
    state: Reference
    action: Reference
    next: Annotated[Any, described(REFERENCE, BY_STATE)] = None
    reward: Annotated[Any, described(NUMBER, BY_STATE)] = None
    outcomes: Array = Field(None, description="Triples [next state, probability, reward].")


# `Known` checks the quantity and the options, as their records say.
_KNOWN_KEYS: dict[str, Any] = {
    "quantity": (Annotated[Any, described({"enum": list(QUANTITIES)})], ...),
    "value": (Annotated[Any, described(NUMBER, {"type": "boolean"})], ...),
    **{
        name: (Annotated[Any, described(dict(option.schema))], option.default)
        for name, option in OPTIONS.items()
    },
    "reason": (str, "computed"),
}
KnownAnswer: Any = create_model("KnownAnswer", __base__=Strict, **_KNOWN_KEYS)


class OwnFamily(Strict):
    """The family "custom": `laws`, or else the `policies` that induce them."""

    laws: Array = Field(None, description="H arrays of shape (n_h, S, A).")
    policies: Array = Field(None, description="Each (H, S) actions, or (H, S, A) probabilities.")
    names: Array = Field(None, description="One list, or one for each step.")


class Precision(Strict):
    """The floats that the numbers were computed in. It sets the default tolerances."""

    mdp: Literal["float64", "float32", "float16"] | None = None
    functions: Literal["float64", "float32", "float16"] | None = None


class Model(Strict):
    """An episodic MDP with a function class. Strings such as "1/3" are exact numbers."""

    schema_: str | None = Field(None, alias="$schema")
    format: Literal["beopt-model"]
    version: Literal[1, 2]
    name: str | None = None
    description: str | None = None
    eps: Number = None
    horizon: int | None = None
    states: Names = None
    actions: Names = None
    start: Annotated[Any, described(REFERENCE, BY_STATE, ARRAY)] = 0
    transitions: Array = Field(description="Rows, or a dense array that goes with `rewards`.")
    rewards: Array = None
    layout: str | None = None
    terminal: Annotated[Any, described(REFERENCE, ARRAY)] = Field(
        None, description="The episode ends on entering these states, which need no rows."
    )
    unavailable: Literal["error", "copy"] = Field(
        "error", description="With copy, a missing action repeats its state's first available one."
    )
    functions: Annotated[AnyClass, Field(discriminator="kind")] | None = None
    distributions: OwnFamily | None = None
    known: list[KnownAnswer] = Field(default_factory=list)
    precision: Precision | None = None


_CLASSES = {get_args(x.model_fields["kind"].annotation)[0]: x for x in get_args(AnyClass)}
_PARTS = {"known": KnownAnswer, "precision": Precision, "distributions": OwnFamily}


def validated(shape: type[BaseModel], document: Any, where: str = "") -> Any:
    """`document` as a record of `shape`. The error names the first bad key by its place."""
    try:
        return shape.model_validate(document)
    except ValidationError as failure:
        # A misspelt key also shows as a missing one, and the spelling is the better clue.
        error = min(failure.errors(), key=lambda e: e["type"] != "extra_forbidden")
    path = list(error["loc"])
    if path[:1] == ["functions"] and len(path) > 1:
        shape = _CLASSES.get(path.pop(1), shape)
    elif len(path) > 1:
        shape = _PARTS.get(str(path[0]), shape)
    place = (
        where + "".join(f"[{p}]" if isinstance(p, int) else f".{p[:60]}" for p in path)
    ).lstrip(".")
    if error["type"] == "extra_forbidden":
        keys = [key for key in shape.model_fields if key != "schema_"]
        raise InputError(f"{place}: unknown key; {suggestion(path[-1], keys)}")
    if error["type"] == "missing":
        raise InputError(f"{place} is missing")
    if error["type"].startswith("union_tag"):
        kind = error["input"].get("kind") if isinstance(error["input"], dict) else None
        raise InputError(f"{place}.kind is {brief(kind)}; {suggestion(kind, _CLASSES)}")
    reason = (
        "expected an object" if "model" in error["type"] else error["msg"].replace("Input", "it")
    )
    raise InputError(f"{place}: {reason}, got {brief(error['input'])}")


def json_schema() -> dict[str, Any]:
    """The schema of the newest version, which also describes every older file."""
    schema = Model.model_json_schema()
    schema["$defs"]["Row"] = Row.model_json_schema()
    schema["properties"]["transitions"]["items"] = {"anyOf": [{"$ref": "#/$defs/Row"}, ARRAY]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "beopt model",
    }
