"""What was read from a file. Results repeat it, so that a misreading shows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """A "table" has the shape (rows, columns), and "transitions" have (H, S, A).

    `labels` says whether the rows of a table, or the states or actions of a list, had names.
    """

    form: str
    shape: tuple[int, ...]
    header: bool
    labels: bool
    start: str | None = None

    def __str__(self) -> str:
        header = "a header" if self.header else "no header"
        if self.form == "table":
            rows, columns = map(_counted, self.shape, ("row", "column"))
            labels = "row labels" if self.labels else "no row labels"
            return f"a table of {rows} × {columns}, with {header} and {labels}"
        sizes = " × ".join(map(_counted, self.shape, ("step", "state", "action")))
        labels = "names" if self.labels else "ids"
        return f"a transition list of {sizes}, with {header} and {labels}, from {self.start}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
