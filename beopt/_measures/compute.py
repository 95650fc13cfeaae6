"""From a measure's record to its value."""

from typing import Any

import beopt
from beopt._model.measures import Measure
from beopt._model.problem import Problem


def compute(measure: Measure, subject: Any, **options: Any) -> Any:
    """Call the measure's public function on a `Problem`, or on a table if it takes one.

    Of `options`, those that the measure does not have are left out, and so are those that are None.

    >>> from beopt._model.measures import MEASURES
    >>> compute(MEASURES["rank"], beopt.catalogue.get("separation"), kind="q", threads=1).value
    6
    """
    taken = {*measure.options, *measure.controls, "time_limit"}
    arguments = {
        name: value for name, value in options.items() if name in taken and value is not None
    }
    function = getattr(beopt, measure.function)
    if measure.of_values:
        return function(subject, **arguments)
    assert isinstance(subject, Problem)
    if "family" in arguments:
        arguments["family"] = subject.family(arguments["family"])
    return function(subject.mdp, subject.functions, **arguments)
