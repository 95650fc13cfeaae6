"""The keys of a model file. Numbers and arrays are checked where they are read, by place."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema, create_model

from beopt._errors import InputError, brief, suggestion
from beopt._model.known import QUANTITIES
from beopt._model.measures import OPTIONS

FORMAT, VERSION = "beopt-model", 1

_NUMBER = {"type": ["number", "string"]}
_ARRAY = {"type": "array"}


def _described(*forms: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": list(forms)} if len(forms) > 1 else forms[0])


_BY_STATE = {"type": "object", "additionalProperties": _NUMBER}
Number = Annotated[Any, _described(_NUMBER)]
Array = Annotated[Any, _described(_ARRAY)]
Numbers = Annotated[Any, _described(_NUMBER, _ARRAY)]
Reference = Annotated[Any, _described({"type": ["integer", "string"]})]
Names = Annotated[
    Any, _described({"type": "integer", "minimum": 1}, {**_ARRAY, "items": {"type": "string"}})
]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Row(_Strict):
    """The outcomes of one state and action: `next` with `reward`, or else `outcomes`."""

    step: int | None = Field(None, description="Overrides the row without a step, at this step.")
    state: Reference
    action: Reference
    next: Annotated[Any, _described({"type": ["integer", "string"]}, _BY_STATE)] = None
    reward: Annotated[Any, _described(_NUMBER, _BY_STATE)] = None
    outcomes: Array = Field(None, description="Triples [next state, probability, reward].")


class Finite(_Strict):
    kind: Literal["finite"]
    q: Array = Field(description="Shape (n, H, S, A).")
    names: list[str] | None = None


class Product(_Strict):
    kind: Literal["product"]
    layers: Array = Field(description="H arrays of shape (n_h, S, A).")


class Tabular(_Strict):
    """A bound that is left out is that of the default box."""

    kind: Literal["tabular"]
    low: Numbers = None
    high: Numbers = None


class Linear(_Strict):
    kind: Literal["linear"]
    features: Array = Field(description="Shape (S, A, d) or (H, S, A, d).")
    radius: Numbers
    norm: Annotated[Any, _described({"enum": [2, "2", "inf"]})] = 2


# `Known` checks the quantity and the options, as their records say.
_OPTIONS: dict[str, Any] = {
    name: (Annotated[Any, _described(dict(option.schema))], option.default)
    for name, option in OPTIONS.items()
}
KnownAnswer: Any = create_model(
    "KnownAnswer",
    __base__=_Strict,
    quantity=(Annotated[Any, _described({"enum": list(QUANTITIES)})], ...),
    value=(Annotated[Any, _described(_NUMBER, {"type": "boolean"})], ...),
    **_OPTIONS,
    reason=(str, "computed"),
)


class Precision(_Strict):
    """The floats that the numbers were computed in. It sets the default tolerances."""

    mdp: Literal["float64", "float32", "float16"] | None = None
    functions: Literal["float64", "float32", "float16"] | None = None


class Model(_Strict):
    """An episodic MDP with a function class. Strings such as "1/3" are exact numbers."""

    schema_: str | None = Field(None, alias="$schema")
    format: Literal["beopt-model"]
    version: Literal[1]
    name: str | None = None
    description: str | None = None
    eps: Number = None
    horizon: int | None = None
    states: Names = None
    actions: Names = None
    start: Annotated[Any, _described({"type": ["integer", "string"]}, _BY_STATE, _ARRAY)] = 0
    transitions: Array = Field(description="Rows, or a dense array that goes with `rewards`.")
    rewards: Array = None
    layout: str | None = None
    terminal: Annotated[Any, _described({"type": ["integer", "string"]}, _ARRAY)] = Field(
        None, description="The episode ends on entering these states, which need no rows."
    )
    unavailable: Literal["error", "copy"] = Field(
        "error", description="With copy, a missing action repeats its state's first available one."
    )
    functions: (
        Annotated[Finite | Product | Tabular | Linear, Field(discriminator="kind")] | None
    ) = None
    known: list[KnownAnswer] = []
    precision: Precision | None = None


_CLASSES: dict[Any, type[BaseModel]] = {
    "finite": Finite,
    "product": Product,
    "tabular": Tabular,
    "linear": Linear,
}


def validated(shape: type[BaseModel], document: Any, where: str = "") -> Any:
    try:
        return shape.model_validate(document)
    except ValidationError as failure:
        # A misspelt key also shows as a missing one, and the spelling is the better clue.
        error = min(failure.errors(), key=lambda e: e["type"] != "extra_forbidden")
    path = list(error["loc"])
    if path[:1] == ["functions"] and len(path) > 1:
        shape = _CLASSES.get(path.pop(1), shape)
    elif path[:1] == ["known"] and len(path) > 1:
        shape = KnownAnswer
    elif path[:1] == ["precision"] and len(path) > 1:
        shape = Precision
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
    schema = Model.model_json_schema()
    schema["$defs"]["Row"] = Row.model_json_schema()
    schema["properties"]["transitions"]["items"] = {"anyOf": [{"$ref": "#/$defs/Row"}, _ARRAY]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "beopt model",
    }
