"""The command sweep."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs
from beopt._cli.groups import Given, Group
from beopt._cli.outputs import Exit, check_outputs, finish
from beopt._cli.questions import axis
from beopt._model.measures import MEASURES, SWEEP_AXES

_MEASURES = ", ".join(measure.command for measure in MEASURES.values())
_AXES = Group(
    task=axis(f"{_MEASURES}, golf, olive or verify. Default: dim."),
    **{name: axis(option.help) for name, option in SWEEP_AXES.items()},
    beta=axis("Numbers, default, tight, paper or calibrated."),
    episodes=axis("For golf and verify. Default: 100."),
)


def sweep(
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="Model files, transition lists or built-in names."),
    ],
    axes: Annotated[Given, _AXES],
    reading: inputs.ModelReading,
    out: Annotated[
        Path, Option("--out", "--output", "-o", help="The results file to append to.")
    ] = Path("sweep.jsonl"),
    seeds: cli.Seeds = None,
    exact: Annotated[bool, Option("--exact", help="OLIVE with exact expectations.")] = False,
    time_limit: Annotated[float | None, Option(help="Seconds for each cell.")] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "--workers", "-j", help="Default: all cores, up to 8.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Run failed cells again.")] = False,
    retry_older: Annotated[
        bool, Option("--retry-older", help="Run the cells that an older beopt computed again.")
    ] = False,
    csv: Annotated[Path | None, Option(help="Also export the grid's results as CSV.")] = None,
    latex: cli.Latex = None,
    plot: cli.Plot = None,
    plot_x: Annotated[str | None, Option(help="The parameter to plot against.")] = None,
    plot_y: Annotated[str | None, Option(help="The field of the results to plot.")] = None,
    as_json: cli.Json = False,
) -> None:
    """Run a grid of models, ε, β and seeds. Run it again to resume."""
    from beopt._studies.sweep.journal import check_export

    check_outputs(models, {"--out": out, "--csv": csv, "--latex": latex, "--plot": plot})
    if plot is None:
        inputs.refuse("a sweep without --plot", plot_x=plot_x, plot_y=plot_y)
    if csv:
        check_export(csv)
    grid: dict[str, Any] = {
        name: list(map(cli.value, cli.split(texts))) for name, texts in axes.items() if texts
    }
    with cli.live("sweep") as update:
        result = beopt.sweep(
            models,
            out,
            tasks=grid.pop("task", "dim"),
            seeds=cli.seed_list(seeds) or 0,
            exact=exact,
            time_limit=time_limit,
            jobs=jobs,
            scheduler=scheduler,
            retry_failed=retry_failed,
            retry_older=retry_older,
            progress=lambda done, total: update(f"{done} of {total} cells", done, total),
            **grid,
            **reading,
        )
    failed = result.failed or any("violated" in record["result"].values() for record in result)
    left_open = result.pending or any(record["status"] == "open" for record in result)
    code = Exit.FAILED if failed else Exit.OPEN if left_open else Exit.DONE
    figure = plot, lambda path: beopt.plot(result, path, x=plot_x, y=plot_y)
    finish(
        result, as_json, code, saves=[(csv, result.save_csv), cli.latex_save(latex, result), figure]
    )
