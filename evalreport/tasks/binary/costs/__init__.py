"""Which threshold pays, given what a flag costs and what a positive caught is worth?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.binary.costs import answers, measure, section

ANALYSIS = Analysis(
    name="costs",
    ask=measure.ask,
    applies=lambda result: "cost" in result.run.options,
    answers=answers.answers,
    section=section.build,
)
