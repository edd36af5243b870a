"""The result as users hold it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evalreport import storage
from evalreport.analyses.gates import line
from evalreport.common.errors import GateError, InputError, listed, require_among
from evalreport.options.keywords import naming_keywords
from evalreport.report.document import Table
from evalreport.result import ModelResult, Result, failed_gates
from evalreport.review import tidy, unfinished
from evalreport.review.naming import abridged
from evalreport.review.portfolio import load_in_its_history
from evalreport.review.report import Report

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """The frozen result of a review, which `evaluate` returns and `Report` renders.

    Its attributes follow the result JSON, which docs/result.md describes. Each metric has a `value`, the
    `low` and `high` limits of its interval, a `baseline` and a `verdict`. An undefined value is None, and its
    `reason` says why. In Jupyter, a result shows the report's first screen.

    >>> import evalreport
    >>> result = evalreport.evaluate(([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8]))
    >>> result.task
    'binary'
    >>> result.models[0].metrics["roc_auc"].baseline
    0.5
    """

    _template: str | None = field(default=None, compare=False)
    _worst_rows: Table | None = field(default=None, compare=False)
    _read_rows: "Callable[[], pandas.DataFrame] | None" = field(default=None, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_read_rows": None}  # which would take a table in memory along

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a result JSON written by this or any earlier release. One in a history gets its trend.

        It raises `InputError` if the file cannot be read or is not a result.
        """
        return cls(**vars(load_in_its_history(path)))

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain dictionaries and lists, exactly as in its JSON."""
        return storage.as_dict(self)

    def model(self, name: str) -> ModelResult:
        """Return the model of this name. An unknown name raises `InputError`, which lists the models.

        >>> import evalreport
        >>> result = evalreport.evaluate(([0, 1, 0, 1], {"old": [0.1, 0.35, 0.4, 0.8]}))
        >>> result.model("old").metrics["roc_auc"].value
        0.75
        """
        by_name = {model.name: model for model in self.models}
        require_among(name, by_name, "model")
        return by_name[name]

    def rows(self) -> "pandas.DataFrame":
        """Return the rows that were reviewed, after joins and filters, under their own column names.

        Pending and dropped rows are not among them. They are read again, into memory, so this raises
        `InputError` if the input has changed, or if the result was loaded from a file.

        >>> import evalreport
        >>> table = {"y": [0, 1, 0, 1], "p": [0.1, 0.35, 0.4, 0.8], "age": [20, 30, 40, 50]}
        >>> evalreport.evaluate(table, where="age < 45").rows().age.tolist()
        [20, 30, 40]
        """
        if self._read_rows is None:
            raise InputError(
                "A stored result holds no rows. Call rows() on the result that evaluate returns."
            )
        with naming_keywords():
            return self._read_rows()

    def table(self, name: str = "metrics") -> "pandas.DataFrame":
        """Return one of the result's lists as a pandas DataFrame.

        `name` is a section's, such as "metrics", "thresholds" or "groups", or a list of the result JSON, such
        as "findings". A list that each model has gets a `model` column, and slices and periods have a row for
        each metric. An unknown name raises `InputError`, which lists the tables.

        >>> import evalreport
        >>> result = evalreport.evaluate(([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8]))
        >>> float(result.table("metrics").set_index("metric").loc["roc_auc", "value"])
        0.75
        """
        return tidy.table(self, name)

    def raise_for_gates(self) -> None:
        """Raise `GateError` if a gate failed or could not be measured, with a line for each such gate.

        It does nothing if every gate passed or none was set.

        >>> import evalreport
        >>> result = evalreport.evaluate(([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8]), gate="roc_auc > 0.9")
        >>> try:
        ...     result.raise_for_gates()
        ... except evalreport.GateError:
        ...     print("The model is not good enough.")
        The model is not good enough.
        """
        result: Result = self
        if notebook := unfinished.current():
            notebook.has_concluded = True
            result = notebook.latest(self)  # a problem that a cell added may have failed one
        if failed_gates(result):
            shown = abridged(result)
            raise GateError("\n".join(line(gate, shown) for gate in failed_gates(shown)))
        if notebook:
            notebook.passed.append(self.raise_for_gates)

    def __repr__(self) -> str:
        models = listed(model.name for model in self.models)
        return f"<Evaluation: {self.task}, {self.data.rows:,} rows, {models}>"

    def _ipython_display_(self) -> None:
        Report(self).section("summary")._ipython_display_()

    def _repr_html_(self) -> str:
        return Report(self).section("summary")._repr_html_()
