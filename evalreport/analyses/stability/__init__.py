"""Is the model's output spread as it was on the reference sample?"""

from evalreport.analyses.stability import answers, measure, section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="stability",
    applies=lambda result: result.data.reference is not None,
    needs_outcomes=False,
    conclude=measure.conclude,
    answers=answers.answers,
    section=section.build,
    caveats={"score_shift": "the output has shifted from the reference"},
)
