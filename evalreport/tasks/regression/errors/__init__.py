"""How large are the errors, and where do they fall?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.regression.errors import answers, measure, section

ANALYSIS = Analysis(
    name="errors", derive=measure.derive, ask=measure.ask, answers=answers.answers, section=section.build
)
