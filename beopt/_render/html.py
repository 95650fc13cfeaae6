"""Results as HTML. The templates escape every piece of text."""

from functools import cache
from typing import Any

import jinja2

from beopt._render.text import printable
from beopt._runtime.sections import Section


def _visible(value: Any) -> Any:
    return printable(value) if isinstance(value, str) else value


@cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("beopt._render")
    options: dict[str, Any] = {
        "trim_blocks": True,
        "lstrip_blocks": True,
        "undefined": jinja2.StrictUndefined,
    }
    environment = jinja2.Environment(loader=loader, autoescape=True, finalize=_visible, **options)
    return environment.get_template(name)


def fragment(sections: list[Section]) -> str:
    """For a notebook."""
    return template("sections.html").render(sections=sections, figures={})
