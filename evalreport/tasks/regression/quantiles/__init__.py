"""Do the outcomes fall under each quantile as often as its level says?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.regression.quantiles import findings, measure, section

ANALYSIS = Analysis(
    name="quantiles",
    ask=measure.ask,
    applies=lambda result: "quantile" in result.run.options,
    checks=(findings.missed_levels, findings.crossing, findings.skill),
    answers=findings.answers,
    section=section.build,
    caveats={"miscalibrated": "the quantiles miss their levels"},
)
