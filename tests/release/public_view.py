"""What a user's program can see of beopt, as JSON values. Nothing private is imported."""

import dataclasses
import inspect
import io
import json
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout
from enum import Enum
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np
import typer

import beopt

HERE = Path(__file__).parent
FILES = HERE / "files"
MODULES = {"beopt": beopt, "beopt.catalogue": beopt.catalogue, "beopt.testing": beopt.testing}
PROTOCOLS = ("__len__", "__getitem__", "__iter__", "__bool__", "_repr_html_")


def plain(value):
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    return str(value) if isinstance(value, Fraction | Path) else repr(value)


def parameters(function):
    """Each parameter's name, its kind, and its default if it has one."""
    return [
        [p.name, p.kind.name, *([] if p.default is p.empty else [repr(p.default)])]
        for p in inspect.signature(function).parameters.values()
    ]


def members(cls):
    """The parameters of each method, and None for each property or constant."""
    found = {}
    for name in dir(cls):
        owner = next((base for base in cls.__mro__ if name in vars(base)), object)
        if owner.__module__.startswith("beopt") and (name[0] != "_" or name in PROTOCOLS):
            member = getattr(cls, name)
            found[name] = parameters(member) if callable(member) else None
    return found


def description(thing):
    if not inspect.isclass(thing):
        return {"parameters": parameters(thing)}
    bases = [b.__name__ for b in thing.__mro__[1:] if not b.__module__.startswith("beopt")]
    if issubclass(thing, Enum):
        return {"bases": ["str"], "values": {member.name: member.value for member in thing}}
    if issubclass(thing, BaseException):
        return {"bases": bases}
    bases = [base for base in bases if base in ("tuple", "Sequence")]
    found = {"bases": bases, "members": members(thing)}
    if dataclasses.is_dataclass(thing):
        found["fields"] = [f.name for f in dataclasses.fields(thing) if f.name[0] != "_"]
    return found | {"parameters": [p for p in parameters(thing) if p[0][0] != "_"]}


def attributes(thing):
    values = {name: getattr(thing, name) for name in dir(thing) if name[0] != "_"}
    return {name: plain(value) for name, value in values.items() if not callable(value)}


def contents(problem):
    """Everything that a model holds."""
    whole = {
        name: plain(getattr(problem, name)) for name in ("name", "description", "eps", "known")
    }
    return whole | {"mdp": attributes(problem.mdp), "functions": attributes(problem.functions)}


def run(*arguments):
    """The exit code and the standard output of `python -m beopt`, run in this process."""
    with (
        mock.patch.object(sys, "argv", ["beopt", *map(str, arguments)]),
        mock.patch("os._exit", sys.exit),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()),
    ):
        try:
            runpy.run_module("beopt", run_name="__main__")
        except SystemExit as end:
            return int(end.code or 0), out.getvalue()
    return 0, out.getvalue()


def run_json(command, folder):
    code, out = run(*(w.format(files=FILES, tmp=folder) for w in command.split()), "--json")
    return code, json.loads(out)


def command_line():
    """The arguments and flags of each command, read from the program that `python -m` starts."""
    with mock.patch.object(typer.Typer, "__call__", autospec=True) as call:
        run()
    group = typer.main.get_command(call.call_args.args[0])
    return {name: _usage(command) for name, command in {"": group, **group.commands}.items()}


def _usage(command):
    arguments, flags = [], {}
    for p in command.params:
        facts = {"required": p.required, "repeats": p.multiple or p.nargs == -1}
        if p.param_type_name == "argument":
            arguments.append(facts)
        else:
            facts |= {"switch": bool(p.is_flag), "default": plain(p.default)}
            flags |= dict.fromkeys([*p.opts, *p.secondary_opts], facts)
    return {"arguments": arguments, "flags": flags}


def json_fields(value, path=""):
    """Pairs of a field's path, such as ".checks[].name", and its JSON type."""
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    yield path, kinds.get(type(value), "number")
    if isinstance(value, dict):
        for key, item in value.items():
            yield from json_fields(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from json_fields(item, f"{path}[]")
