"""What happens when the rows above a threshold are acted on?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.binary.thresholds import answers, measure, section

ANALYSIS = Analysis(name="thresholds", derive=measure.derive, answers=answers.answers, section=section.build)
