"""How every result shows itself: as text, in a notebook, and as JSON."""

from typing import Any


class Displayable:
    """The reports are imported on use, so that the mathematics does not depend on them."""

    def __str__(self) -> str:
        from beopt._report.text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from beopt._report.html import fragment

        return fragment(self)

    def to_dict(self) -> dict[str, Any]:
        """The fields that `--json` prints. Fractions become strings such as "1/3"."""
        from beopt._report.fields import as_dict

        return as_dict(self)
