"""Does the operating threshold treat groups alike?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.binary.groups import measure, section

ANALYSIS = Analysis(
    name="groups",
    probes=(measure.RATES,),
    applies=lambda result: "protected" in result.run.options,
    conclude=measure.conclude,
    answers=section.answers,
    section=section.build,
    caveats={"group_gap": "the groups are not treated alike"},
)
