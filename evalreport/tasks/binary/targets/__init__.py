"""Which threshold reaches a precision, recall or specificity, also on new rows?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.binary.targets import measure, section

ANALYSIS = Analysis(
    name="targets",
    probes=(measure.SEARCHES,),
    applies=lambda result: "target" in result.run.options,
    conclude=measure.conclude,
    answers=section.answers,
    section=section.build,
)
