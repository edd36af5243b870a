"""Does the model hold up on rows that it has not seen, and on later ones?"""

from evalreport.analyses.samples import findings, section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="samples",
    applies=lambda result: bool(result.data.sample or result.data.reference),
    needs_outcomes=False,
    conclude=findings.conclude,
    answers=section.answers,
    section=section.build,
    caveats={
        "overfit": "there are signs of overfitting",
        "worse_than_reference": "it did better on the reference sample",
    },
)
