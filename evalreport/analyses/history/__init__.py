"""What changed since earlier runs?"""

from evalreport.analyses.history import answers, findings, section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="history",
    applies=lambda result: "previous" in result.run.options or "history" in result.run.options,
    conclude=findings.conclude,
    answers=answers.answers,
    section=section.build,
)
