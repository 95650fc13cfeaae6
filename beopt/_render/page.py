"""Sections as one self-contained HTML page."""

import base64

from beopt._formats import files
from beopt._formats.files import FilePath
from beopt._render.html import template
from beopt._render.plots import draw, image_bytes, screen_width
from beopt._runtime.charts import Chart
from beopt._runtime.sections import Section
from beopt._version import __version__


def _embedded(chart: Chart) -> dict[str, object]:
    figure = draw(chart)
    return {
        "description": chart.description,
        "pixels": screen_width(figure),
        "svg": base64.b64encode(image_bytes(figure, "svg")).decode(),
    }


def save_page(path: FilePath, sections: list[Section]) -> None:
    figures = {i: _embedded(part.chart()) for i, part in enumerate(sections) if part.chart}
    page = template("page.html").render(sections=sections, figures=figures, version=__version__)
    files.write_text(path, page)
