"""Models from files, from the catalogue and from Gymnasium, and back to files."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from beopt._errors import InputError, brief, suggestion
from beopt._exact import limits
from beopt._exact.numbers import whole, written_number
from beopt._exact.table import Table
from beopt._formats import binary, delimited, files, matlab
from beopt._formats.documents import format_json, parse_json, parse_toml
from beopt._formats.encode import encode
from beopt._formats.files import FilePath
from beopt._instances.tables import table_problem
from beopt._model.classes.continuous import TabularClass
from beopt._model.distributions import Distributions
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass, Known, Problem
from beopt._model.readers.gaps import checked_rule
from beopt._model.readers.wrappers import make_environment, typed_options

WRITTEN_SUFFIXES = (".json", ".toml", ".npz", ".csv")
SUFFIXES = (".json", ".toml", ".npz", ".mat")  # of files that can be nothing but a model

# A file of plain arrays has the first kind of class for which it holds the key.
_KIND_BY_KEY = {
    "q": "finite",
    "layers": "product",
    "A": "polytope",
    "radius": "linear",
    "groups": "aggregated",
    "constant": "lipschitz",
}
_CLASS_KEYS = (
    *_KIND_BY_KEY,
    *("kind", "names", "features", "norm", "b", "low", "high", "order", "decreasing", "distances"),
)
_WHOLE = re.compile(r"[0-9]{1,15}\.0+")
_ENVIRONMENT = re.compile(r"[\w./-]+-v\d+")


def load(
    path: FilePath,
    *,
    horizon: int | None = None,
    unavailable: str = "error",
    start: Any = None,
    decimal: str | None = None,
) -> Problem:
    """A model file, a transition list, a built-in such as "separation:m=30", or a Gymnasium id.

    A Gymnasium id, such as "FrozenLake-v1:map_name=8x8", needs `horizon` and gets the default
    tabular class. `unavailable="copy"` fills a missing action with its state's first available one.

    A transition list gets that class too, and needs `horizon` unless it has a step column. Its
    `start` is a state as the file names it, or probabilities by state. `decimal` is "." or ",".

    >>> load("riverswim:states=3", horizon=2).mdp
    MDP(horizon=2, states=3, actions=2)
    """
    checked_rule(unavailable)
    file = files.as_path(path)
    with files.named(path):
        if file.suffix.lower() in delimited.SUFFIXES:
            from beopt._formats.transitions import load_transitions

            return load_transitions(path, horizon, start, unavailable, decimal)
        if start is not None or decimal is not None:
            option = "decimal" if start is None else "start"
            raise InputError(
                f"{option}= (--{option}) applies to a transition list, not to this model"
            )
        if file.suffix.lower() not in SUFFIXES and not file.is_file():
            return _by_name(str(path), horizon, unavailable)
        from beopt._formats.decode import decode

        document = _document(file)
        if horizon is not None:
            if not isinstance(document, dict) or "horizon" in document:
                raise InputError("a model file has its own horizon")
            document["horizon"] = whole(horizon, "horizon")
        return decode(document, unavailable)


def _document(file: Path) -> Any:
    suffix = _suffix(file, SUFFIXES)
    if suffix == ".npz":
        return _archive_document(binary.parse_npz(files.read_bytes(file)))
    if suffix == ".mat":
        return _named_arrays(matlab.parse_mat(files.read_bytes(file)))
    return (parse_json if suffix == ".json" else parse_toml)(files.read_text(file), _decimal)


def _decimal(text: str) -> int | float | str:
    """Programs that have only floats write a horizon or an index as 2.0."""
    return int(float(text)) if _WHOLE.fullmatch(text) else written_number(text)


def _suffix(file: Path, known: tuple[str, ...] = WRITTEN_SUFFIXES) -> str:
    if file.suffix.lower() not in known:
        endings = ", ".join(dict.fromkeys((*known, ".csv")))
        raise InputError(f"a model file ends in {endings}")
    return file.suffix.lower()


def _archive_document(found: dict[str, Any]) -> Any:
    """What `save` wrote, or plain arrays under the names of a model file's keys."""
    if "document" in found:
        if len(found) > 1 or found["document"].dtype != np.uint8:
            raise InputError("document must be the only array, and hold the bytes of a JSON model")
        limits.at_most(found["document"].size, limits.FILE_BYTES, "the document's size")
        return parse_json(found["document"].tobytes().decode(errors="replace"), _decimal)
    return _named_arrays({key: _unwrapped(key, array) for key, array in found.items()})


def _unwrapped(key: str, array: Any) -> Any:
    if array.ndim == 0 and array.dtype.kind == "f" and key == "horizon":
        return whole(array, key)
    simple = array.ndim == 0 and array.dtype.kind != "f"
    return array.tolist() if simple or key in ("states", "actions", "names", "norm") else array


def _named_arrays(found: dict[str, Any]) -> dict[str, Any]:
    document: dict[str, Any] = {"format": "beopt-model", "version": 1}
    if "functions" in found:
        raise InputError(
            "functions: store the class as q, layers, features and radius, or low and high"
        )
    for key, value in found.items():
        if key in _CLASS_KEYS:
            document.setdefault("functions", {})[key] = value
        elif key in ("laws", "policies"):
            document.setdefault("distributions", {})[key] = value
        else:
            document[key] = value
    if "functions" in document and (kind := _evident_kind(document["functions"])):
        document["functions"].setdefault("kind", kind)
    return document


def _evident_kind(keys: dict[str, Any]) -> str | None:
    if named := [kind for key, kind in _KIND_BY_KEY.items() if key in keys]:
        return named[0]
    if "low" in keys or "high" in keys:
        return "bounded" if "features" in keys else "tabular"
    return "linear" if "features" in keys else None


def _by_name(text: str, horizon: int | None, unavailable: str) -> Problem:
    from beopt import catalogue

    name, _, listed = text.partition(":")
    options: dict[str, Any] = {} if horizon is None else {"horizon": horizon}
    if not _ENVIRONMENT.fullmatch(name) and name not in catalogue.names():
        raise InputError(
            f"no such file or built-in instance; {suggestion(name, catalogue.names())}"
        )
    for item in filter(None, listed.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or key in options:
            raise InputError(f"give each parameter once, as name=value; got {brief(item)}")
        options[key] = _parameter(value)
    if name in catalogue.names():
        return catalogue.get(name, **options)
    if "horizon" not in options:
        raise InputError("a Gymnasium environment needs a horizon")
    steps = options.pop("horizon")
    unavailable = options.pop("unavailable", unavailable)  # a sweep names its models by text
    env = make_environment(name, **typed_options(name, options))
    mdp = MDP.from_gymnasium(env, steps, unavailable=unavailable)
    return Problem(mdp, TabularClass.for_mdp(mdp), name=text)


def _parameter(text: str) -> Any:
    if re.fullmatch(r"-?[0-9]{1,30}", text):
        return int(text)
    return {"true": True, "false": False}.get(text.lower(), written_number(text))


def save(
    path: FilePath,
    mdp: MDP | Problem | Table,
    functions: FunctionClass | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
    eps: Any = None,
    known: Iterable[Known] | None = None,
    distributions: Distributions | None = None,
) -> None:
    """Write a model exactly, as JSON, TOML or .npz by the suffix. `mdp` may be a `Problem`.

    A `Table` is written as a model with one step, one state and no reward, whose dirac BE
    dimension is the table's dimension.

    A .csv file is a transition list. It holds the MDP alone, so it needs no class, and an
    `InputWarning` names what it leaves out. The keyword arguments replace the `Problem`'s own.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(f"{folder}/model.toml", load("separation"), eps="1/3")
    ...     load(f"{folder}/model.toml").eps
    Fraction(1, 3)
    """
    as_list = files.as_path(path).suffix.lower() == ".csv"
    if isinstance(mdp, Table):
        if as_list:
            raise InputError(f"{path}: a table is saved as a model, in .toml, .json or .npz")
        mdp = table_problem(mdp)
    if as_list and functions is None and isinstance(mdp, MDP):
        functions = TabularClass.for_mdp(mdp)
    given = {
        "functions": functions,
        "name": name,
        "description": description,
        "eps": eps,
        "known": known,
        "distributions": distributions,
    }
    changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if isinstance(mdp, Problem):
        problem = replace(mdp, **changes)
    else:
        problem = Problem(mdp, changes.pop("functions", None), **changes)
    if as_list:
        from beopt._formats.transition_writer import save_transitions

        save_transitions(path, problem)
        return
    with files.replacing(path) as temporary:
        suffix, document = _suffix(temporary), encode(problem)
        if suffix == ".toml":
            content = _toml(document).encode()
        else:
            content = (format_json(document) + "\n").encode()
        limits.at_most(len(content), limits.FILE_BYTES, "the size of the model")
        with temporary.open("wb") as file:
            if suffix == ".npz":
                np.savez_compressed(file, document=np.frombuffer(content, dtype=np.uint8))
            else:
                file.write(content)


def _toml(document: dict[str, Any]) -> str:
    """One row of the model on each line, which TOML writers do not offer."""

    def inline(value: Any) -> str:
        if isinstance(value, dict):
            return (
                "{ "
                + ", ".join(f"{bare(key)} = {inline(item)}" for key, item in value.items())
                + " }"
            )
        if isinstance(value, list):
            return "[" + ", ".join(map(inline, value)) + "]"
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    def bare(key: str) -> str:
        return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else inline(key)

    def lines(table: dict[str, Any]) -> str:
        return "".join(
            f"{key} = [\n" + "".join(f"  {inline(item)},\n" for item in value) + "]\n"
            if isinstance(value, list) and isinstance(value[0], dict | list)
            else f"{key} = {inline(value)}\n"
            for key, value in table.items()
        )

    tables = [key for key in ("functions", "distributions") if key in document]
    top = {key: value for key, value in document.items() if key not in tables}
    return lines(top) + "".join(f"\n[{key}]\n{lines(document[key])}" for key in tables)


def model_schema() -> dict[str, Any]:
    """The JSON Schema of a model file, for editors and validators.

    >>> model_schema()["required"]
    ['format', 'version', 'transitions']
    """
    from beopt._formats.schema import json_schema

    return json_schema()
