"""Should this build fail?"""

from evalreport.analyses.gates import judge, section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="gates",
    applies=lambda result: bool(result.gates) or "gate" in result.run.options,
    needs_outcomes=False,
    conclude=judge.conclude,
    section=section.build,
)
