"""Is the model weak in rows that nobody thought to name?"""

from evalreport.analyses.segments import measure, section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="segments",
    probes=(measure.SEARCHES,),
    applies=lambda result: "explore" in result.run.options,
    conclude=measure.conclude,
    answers=section.answers,
    section=section.build,
    caveats={"weak_segment": "a search found rows that go wrong"},
)
