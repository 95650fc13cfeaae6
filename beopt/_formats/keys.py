"""The types of a model file's keys. Numbers and arrays are checked where they are read."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, WithJsonSchema

NUMBER = {"type": ["number", "string"]}
ARRAY = {"type": "array"}
REFERENCE = {"type": ["integer", "string"]}
BY_STATE = {"type": "object", "additionalProperties": NUMBER}


def described(*forms: dict[str, Any]) -> WithJsonSchema:
    """What the JSON Schema says of a key that pydantic lets through unchecked."""
    return WithJsonSchema({"anyOf": list(forms)} if len(forms) > 1 else forms[0])


Number = Annotated[Any, described(NUMBER)]
Array = Annotated[Any, described(ARRAY)]
Numbers = Annotated[Any, described(NUMBER, ARRAY)]
Reference = Annotated[Any, described(REFERENCE)]
Names = Annotated[
    Any, described({"type": "integer", "minimum": 1}, {**ARRAY, "items": {"type": "string"}})
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
