"""The result as users hold it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from evalreport.common.errors import GateError, InputError, did_you_mean, listed
from evalreport.report import Report
from evalreport.report.sections import gates
from evalreport.result import Result, failed_gates

if TYPE_CHECKING:
    import pandas

_BY_MODEL = (
    "metrics",
    "calibration",
    "thresholds",
    "top",
    "classes",
    "confusion",
    "error_quantiles",
    "slices",
    "periods",
)
_TABLES = (*_BY_MODEL, "comparisons", "changes", "findings", "gates")
_BESIDE_METRICS = {
    "value": "slice",
    "low": "observed_low",
    "high": "observed_high",
    "reason": "observed_reason",
}


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """A frozen result. Its attributes follow the result JSON: `result.models[0].metrics["roc_auc"].value`."""

    _template: str | None = field(default=None, compare=False)

    def table(self, name: str = "metrics") -> "pandas.DataFrame":
        """One of the result's lists as a DataFrame. Slices and periods have a row for each metric."""
        import pandas

        if name not in _TABLES:
            raise InputError(
                f"There is no table {name!r}.{did_you_mean(name, _TABLES)} The tables are {listed(_TABLES)}."
            )
        stored = self.to_dict()
        if name not in _BY_MODEL:
            return pandas.DataFrame(stored[name])
        rows = []
        for model in stored["models"]:
            for item in [{"metrics": model["metrics"]}] if name == "metrics" else model[name]:
                measures = [{"metric": key, **measure} for key, measure in item.pop("metrics", {}).items()]
                own = {
                    _BESIDE_METRICS.get(key, key) if measures else key: value for key, value in item.items()
                }
                rows += [{"model": model["name"], **own, **measure} for measure in measures or [{}]]
        return pandas.json_normalize(rows, sep="_")

    def raise_for_gates(self) -> None:
        """Raise `GateError` if a gate failed or could not be measured."""
        if failed_gates(self):
            raise GateError("\n".join(gates.line(gate, self) for gate in failed_gates(self)))

    def __repr__(self) -> str:
        return (
            f"<Evaluation: {self.task}, {self.data.rows:,} rows, "
            f"{listed(model.name for model in self.models)}>"
        )

    def _repr_html_(self) -> Any:
        return Report(self).section("summary")._repr_html_()
