"""What changed since earlier runs?"""

from evalreport.analyses.history import answers, findings, pairing, section
from evalreport.core.analysis import Analysis

# Any run may one day be compared with, so every run stores what pairing needs.
PAIRING = Analysis(name="pairing", probes=(pairing.ROWS_AND_SIGNS,), conclude=pairing.with_pairing)
ANALYSIS = Analysis(
    name="history",
    applies=lambda result: "previous" in result.run.options or "history" in result.run.options,
    needs_outcomes=False,
    conclude=findings.conclude,
    answers=answers.answers,
    section=section.build,
)
