"""Can the rows carry the conclusions? Lost, few and dependent rows weaken every figure."""

from dataclasses import replace

from evalreport.analyses.evidence import dependence, dropped, size
from evalreport.core.analysis import Analysis
from evalreport.core.measured import Measurements
from evalreport.result import Result


def _conclude(result: Result, measurements: Measurements) -> Result:
    data = dropped.with_losses(result.data, measurements)
    data = replace(data, copies=dependence.copies(measurements))
    findings = (
        *result.findings,
        *dropped.rows_dropped(data),
        *size.few_events(measurements),
        *size.few_clusters(measurements),
        *dependence.dependent_rows(measurements),
    )
    return replace(result, data=data, findings=findings)


ANALYSIS = Analysis(name="evidence", probes=dependence.PROBES, conclude=_conclude)
