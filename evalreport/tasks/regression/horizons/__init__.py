"""How far ahead is the forecast of any use?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.regression.horizons import measure, section

ANALYSIS = Analysis(
    name="horizons",
    ask=measure.ask,
    applies=lambda result: bool(result.models[0].horizons),
    checks=(measure.weak_horizons,),
    answers=section.answers,
    section=section.build,
    caveats={"weak_horizon": "the baseline is better at some horizons"},
)
