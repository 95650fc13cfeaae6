"""A report as one self-contained HTML page."""

import base64
import io
import warnings

from matplotlib.figure import Figure

from beopt._formats import files
from beopt._formats.files import FilePath
from beopt._render import plots
from beopt._render.html import template
from beopt._render.sections import sections
from beopt._studies.report import Report
from beopt._version import __version__


def _encoded(figure: Figure) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the table below a figure has the names in full
        figure.savefig(image, format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()


def save_page(path: FilePath, report: Report) -> None:
    figures = {
        "steps": ("The BE dimension of each step", plots.steps_figure(report.dimensions)),
        "evidence": (
            "The witness table as a heat map",
            plots.evidence_figure(report.dimensions["greedy-q"]),
        ),
        "golf": (
            "GOLF's regret against its bound",
            plots.regret_figure([report.golf], report.regret_bound),
        ),
        "olive": ("OLIVE's phases", plots.phases_figure(report.olive)),
    }
    if report.profile:
        figures["profile"] = "The dimension against ε", plots.profile_figure(report.profile)
    images = {key: (caption, _encoded(figure)) for key, (caption, figure) in figures.items()}
    head, *rest = sections(report)
    page = template("page.html").render(
        head=head, sections=rest, figures=images, version=__version__
    )
    files.write_text(path, page)
