"""Can the rows carry the conclusions? Lost rows, few events and few clusters weaken every figure."""

from dataclasses import replace

from evalreport.analyses.evidence import dropped, size
from evalreport.core.analysis import Analysis
from evalreport.core.measured import Measurements
from evalreport.result import Result


def _conclude(result: Result, measurements: Measurements) -> Result:
    checks = (dropped.rows_dropped, size.few_events, size.few_clusters)
    found = [finding for check in checks for finding in check(measurements)]
    return replace(result, findings=(*result.findings, *found))


ANALYSIS = Analysis(name="evidence", conclude=_conclude)
