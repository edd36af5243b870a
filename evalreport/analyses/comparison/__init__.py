"""Is the challenger better? The differences themselves come with the metrics, from `core.scoring`."""

from evalreport.analyses.comparison import answers, conclusions, section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="comparison",
    applies=lambda result: len(result.models) > 1,
    conclude=conclusions.conclude,
    answers=answers.answers,
    section=section.build,
)
