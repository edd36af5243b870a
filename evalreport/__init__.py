"""Turn a file of model predictions into a review that people can trust and act on."""

from importlib import import_module
from typing import TYPE_CHECKING

from evalreport.common.errors import GateError, InputError
from evalreport.common.marking import metric
from evalreport.version import __version__

if TYPE_CHECKING:
    from evalreport.api import evaluate, from_estimator
    from evalreport.review.evaluation import Evaluation
    from evalreport.review.report import Report
    from evalreport.running.parameters import notebook_options

__all__ = [
    "Evaluation",
    "GateError",
    "InputError",
    "Report",
    "__version__",
    "evaluate",
    "from_estimator",
    "metric",
    "notebook_options",
]

_HOMES = {
    "evaluate": "api",
    "from_estimator": "api",
    "Evaluation": "review.evaluation",
    "notebook_options": "running.parameters",
    "Report": "review.report",
}


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})


if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that the command line starts without Arrow or matplotlib.
        if name not in _HOMES:
            raise AttributeError(f"module 'evalreport' has no attribute {name!r}")
        return getattr(import_module(f"evalreport.{_HOMES[name]}"), name)
