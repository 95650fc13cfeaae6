"""Writes record.json and files/. Run it with the release on the path, never with later code."""

import contextlib
import itertools
import json
import tempfile
from pathlib import Path

import public_view as view

import beopt

CLASS_KINDS = ("finite", "product", "tabular", "linear")
TABLE = "f,left,middle,right\nf1,1,1/2,0\nf2,1/4,1,1/3\nf3,0,0.1,1\nf4,0,0,0\n"
NAMED = """
# Names, a random start, random rewards, and steps that differ.
format = "beopt-model"
version = 1
horizon = 2
states = ["up", "down"]
actions = ["run", "mend"]
start = { up = "3/4", down = "1/4" }
transitions = [
  { state = "up", action = "run", outcomes = [["up", "1/3", 1], ["up", "1/3", 0], [1, "1/3", -1]] },
  { state = "up", action = "mend", next = "up" },
  { state = "up", action = "mend", step = 1, next = "down", reward = "1/7" },
  { state = "down", action = "run", next = "down" },
  { state = "down", action = "mend", next = { up = 0.5, down = 0.5 }, reward = 0.1 },
]
functions = { kind = "finite", names = ["only"], q = [[[[2, 1], [0, 1]], [[1, 0], [0, "1/3"]]]] }
"""
SWEEPS = [
    "sweep finite.toml product.json combination-lock --task dim,eluder,rank,golf,olive,verify "
    "--episodes 5 --exact",
    "sweep tabular.npz linear.json --task dim,rank --family dirac --kind q,v",
    "sweep named.toml --task golf,olive --beta 0.5,paper --eps 1/3 --seeds 1-2 --episodes 3 "
    "--time-limit 600",
]
COMMANDS = [
    "report combination-lock:horizon=2 --episodes 20 --html {tmp}/report.html",
    "dim separation --by-step",
    "dim {files}/table.csv --eps 1/4",
    "dim {files}/tabular.toml --family dirac",
    "eluder separation --by-step",
    "profile raised-scale",
    "profile separation --eluder --grid 1/2,2",
    "rank block-mdp",
    "assumptions incomplete",
    "assumptions separation",
    "golf incomplete",
    "golf incomplete --episodes 7 --seeds 1-2",
    "olive incomplete --exact",
    "olive combination-lock:horizon=2",
    "verify combination-lock:horizon=2",
    "verify separation singletons --no-bounds",
    "check {files}/certificates/de-table.json",
    "sweep combination-lock:horizon=2 --task dim,eluder,rank,golf,olive,verify "
    "-j1 -o {tmp}/s.jsonl",
    "catalogue",
]
# The fields that the mathematics and the defaults fix, whichever way a solver goes.
ANSWERS = ("value", "lower", "upper", "eps", "family", "kind", "seed", "question", "valid")
ANSWERS += ("realizable", "complete", "optimal_value", "violated", "breakpoints", "computed")


def problems():
    known = [beopt.Known("complete", False, reason="a reason, with an é")]
    for kind in CLASS_KINDS:
        drawn = beopt.catalogue.get("random", kind=kind, states=2, horizon=2, count=2, seed=3)
        yield kind, beopt.Problem(drawn.mdp, drawn.functions, kind, "Drawn.", "1/10", drawn.known)
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder) / "named.toml").write_text(NAMED)
        named = beopt.load(source)
    yield "named", beopt.Problem(named.mdp, named.functions, 'β "x"', "Two\nlines", "1/3", known)
    yield "known", beopt.catalogue.get("separation", m=3)
    yield "ball", beopt.catalogue.get("linear-basis", d=2)


def write_models():
    for name, problem in problems():
        for suffix in ("json", "toml", "npz"):
            beopt.save(view.FILES / f"{name}.{suffix}", problem)
        yield name, view.contents(problem)


def dimensions():
    table = beopt.load_table(view.FILES / "table.csv")
    yield "de-table", beopt.de_dimension(table, "1/4")
    yield "de-empty", beopt.de_dimension(table, 2)
    yield "eluder-table", beopt.eluder_dimension(table, "1/4")
    for name in (*CLASS_KINDS, "ball"):
        p = beopt.load(view.FILES / f"{name}.json")
        yield f"eluder-{name}", beopt.eluder_dimension(p, "1/10")
        kinds = "qv" if name in ("finite", "product") else "q"
        for family, kind in itertools.product(("greedy", "dirac"), kinds):
            result = beopt.be_dimension(p.mdp, p.functions, "1/10", family, kind)
            yield f"be-{name}-{family}-{kind}", result


def write_certificates():
    for name, result in dimensions():
        result.save_certificate(view.FILES / f"certificates/{name}.json")
        yield name, result.lower


def outputs(folder):
    for command in COMMANDS:
        code, printed = view.run_json(command, folder)
        fields = sorted({f"{path} {kind}" for path, kind in view.json_fields(printed)})
        answers = {name: printed[name] for name in ANSWERS if name in printed}
        if command.startswith("golf") and "episodes" in printed:
            answers["episodes"] = printed["episodes"]
        yield command, {"code": code, "answers": answers, "fields": fields}


def main():
    assert beopt.__version__ == "0.1.0"
    (view.FILES / "certificates").mkdir(parents=True)
    (view.FILES / "table.csv").write_text(TABLE)
    record = {"models": dict(write_models()), "certificates": dict(write_certificates())}
    record["tables"] = {"table.csv": view.attributes(beopt.load_table(view.FILES / "table.csv"))}
    with contextlib.chdir(view.FILES):
        for command in SWEEPS:
            view.run(*command.split(), "-j1", "-o", "sweep.jsonl")
    record["sweeps"] = dict.fromkeys(SWEEPS, "sweep.jsonl")
    record["names"] = {
        f"{prefix}.{name}": view.description(getattr(module, name))
        for prefix, module in view.MODULES.items()
        for name in module.__all__
    }
    record["catalogue"] = {n: beopt.catalogue.parameters(n) for n in beopt.catalogue.names()}
    record["commands"] = view.command_line()
    with tempfile.TemporaryDirectory() as folder:
        record["outputs"] = dict(outputs(folder))
    sections = (
        f'"{section}": {{\n'
        + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items())
        + "\n}"
        for section, entries in record.items()
    )
    (view.HERE / "record.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
