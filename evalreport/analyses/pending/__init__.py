"""What of the rows whose outcome is not known yet?"""

from evalreport.analyses.pending import lateness, measure, section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="pending",
    applies=lambda result: result.data.rows_pending > 0,
    needs_outcomes=False,
    conclude=measure.conclude,
    answers=section.answers,
    section=section.build,
)
LATENESS = Analysis(name="lateness", conclude=lateness.conclude)
