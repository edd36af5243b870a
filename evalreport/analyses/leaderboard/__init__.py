"""Which of many models is the best, and which others may be as good?"""

from evalreport.analyses.leaderboard import ranking, section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="leaderboard",
    conclude=ranking.conclude,
    answers=section.answers,
    section=section.build,
    comes_first=True,
)
