"""The commands golf and olive."""

from typing import Annotated, Any

from typer import Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs
from beopt._cli.outputs import Exit, check_outputs, finish
from beopt._model.measures import SWEEP_AXES


def _exit_code(stops: list[Any]) -> Exit:
    """An empty set is a finding, not a failure of the command."""
    return Exit.OPEN if any(isinstance(stop, beopt.Stop) for stop in stops) else Exit.DONE


def _regret_after(run: Any, episodes: int) -> float:
    if episodes == run.episodes:
        return float(run.exact_regret)
    return float(run.regret[episodes - 1]) if episodes else 0.0


def _mean_regret(runs: list[Any]) -> tuple[dict[str, Any], str]:
    """The JSON fields and the text. Runs are compared only over the episodes that all played.

    Leaving out the short runs instead would bias the mean towards the seeds that went well.
    """
    shortest, longest = min(run.episodes for run in runs), max(run.episodes for run in runs)
    regrets = [_regret_after(run, shortest) for run in runs]
    mean, same = sum(regrets) / len(runs), shortest == longest
    figure = f"{mean:.6g} ({min(regrets):.6g} to {max(regrets):.6g})"
    if same:
        text = f"Mean regret over {len(runs)} seeds: {figure}, after {shortest} episodes"
    else:
        text = f"The runs played {shortest} to {longest} episodes, so their totals have no mean."
        if shortest:
            text += f"\nOver the first {shortest} episodes of each, the mean is {figure}"
    common = {"common_episodes": shortest, "common_mean_regret": mean}
    return {"mean_regret": mean if same else None} | common, text


def _auxiliary_class(path: str | None, problem: Any) -> Any:
    from beopt._formats.transition_columns import is_transition_list

    if not path:
        return None
    horizon = problem.mdp.shape[0] if is_transition_list(path) else None
    return beopt.load(path, horizon=horizon).functions


def golf(
    model: cli.Model,
    reading: inputs.ModelReading,
    episodes: Annotated[int, Option(help="How many episodes to play.")] = 1_000,
    beta: cli.Beta = None,
    c: Annotated[str | None, Option("--c", help="The constant of --beta paper.")] = None,
    seeds: cli.Seeds = None,
    kind: cli.Kind = "q",
    delta: cli.Delta = "0.01",
    auxiliary: Annotated[
        str | None, Option(help="A model whose class is the auxiliary class G.")
    ] = None,
    method: Annotated[str, Option(help="auto or cvxpy.")] = "auto",
    infimum: Annotated[str, Option(help=SWEEP_AXES["infimum"].help)] = "span",
    time_limit: Annotated[float | None, Option(help="Seconds for each run.")] = None,
    step_time_limit: Annotated[
        float | None, Option(help="Seconds for each optimistic step.")
    ] = None,
    plot: cli.Plot = None,
    as_json: cli.Json = False,
) -> None:
    """Run GOLF, and score its regret exactly."""
    from beopt._render.fields import as_json as plain

    check_outputs([model, auxiliary], {"--plot": plot})
    problem = beopt.load(model, **reading)
    chosen = cli.seed_list(seeds) or [0]
    runs: list[Any] = []
    options: dict[str, Any] = {
        "time_limit": time_limit,
        "step_time_limit": step_time_limit,
        "method": method,
        "infimum": infimum,
    }
    options |= {"c": cli.number(c), "auxiliary": _auxiliary_class(auxiliary, problem)}
    with cli.live("GOLF", episodes * len(chosen)) as update:

        def progress(played: int) -> None:
            update(
                f"seed {chosen[len(runs)]}, episode {played} of {episodes}",
                episodes * len(runs) + played,
            )

        for seed in chosen:
            arguments = episodes, cli.number(beta), seed, kind, delta
            runs.append(
                beopt.golf(problem.mdp, problem.functions, *arguments, progress=progress, **options)
            )
            if runs[-1].stop == beopt.Stop.INTERRUPTED:
                break
    means, summary = _mean_regret(runs)
    text = "\n\n".join([*map(str, runs), summary] if len(runs) > 1 else map(str, runs))

    def fields() -> dict[str, Any]:
        whole = [
            run.to_dict() | {"policies": plain(run.policies), "data": plain(run.data)}
            for run in runs
        ]
        return whole[0] if len(chosen) == 1 else means | {"runs": whole}

    code = _exit_code([run.stop for run in runs]) if all(run.exact for run in runs) else Exit.OPEN
    finish(text, as_json, code, fields, [(plot, lambda path: beopt.plot(runs, path))])


def olive(
    model: cli.Model,
    reading: inputs.ModelReading,
    eps: cli.Eps = None,
    exact: Annotated[bool, Option("--exact", help="Use exact expectations, not samples.")] = False,
    seed: Annotated[int, Option(help="The seed of the samples.")] = 0,
    kind: cli.Kind = "q",
    delta: cli.Delta = "0.01",
    max_phases: Annotated[int | None, Option(help="Default: dH + 1.")] = None,
    dimension: Annotated[int | None, Option(help="d. Default: a proven upper bound.")] = None,
    zeta_act: Annotated[str | None, Option(help="Overrides the threshold for accepting.")] = None,
    zeta_elim: Annotated[
        str | None, Option(help="Overrides the threshold for eliminating.")
    ] = None,
    samples_act: Annotated[int | None, Option(help="Overrides the episodes of each test.")] = None,
    samples_elim: Annotated[
        int | None, Option(help="Overrides the episodes of each elimination.")
    ] = None,
    calibrated: Annotated[
        bool, Option("--calibrated", help="Set the sample sizes from pilot runs: no guarantee.")
    ] = False,
    method: Annotated[str, Option(help="auto, search or milp.")] = "auto",
    time_limit: Annotated[float | None, Option(help="Seconds for the run.")] = None,
    plot: cli.Plot = None,
    as_json: cli.Json = False,
) -> None:
    """Run OLIVE, and show its phases."""
    check_outputs([model], {"--plot": plot})
    problem = beopt.load(model, **reading)
    with cli.live("OLIVE") as update:
        run = beopt.olive(
            *(
                problem.mdp,
                problem.functions,
                cli.scale(eps, problem),
                exact,
                seed,
                kind,
                delta,
                max_phases,
            ),
            dimension=dimension,
            zeta_act=cli.number(zeta_act),
            zeta_elim=cli.number(zeta_elim),
            samples_act=samples_act,
            samples_elim=samples_elim,
            calibrated=calibrated,
            method=method,
            time_limit=cli.time_left(time_limit),
            progress=lambda phases: update(f"phase {phases}"),
        )
    code = Exit.OPEN if run.stop == "max-phases" else _exit_code([run.stop])
    finish(run, as_json, code, saves=[(plot, lambda path: beopt.plot(run, path))])
