"""Where is the model weak?"""

from evalreport.analyses.slices import answers, section, weakness
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="slices",
    applies=lambda result: "by" in result.run.options,
    conclude=weakness.conclude,
    answers=answers.answers,
    section=section.build,
)
