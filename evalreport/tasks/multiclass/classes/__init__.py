"""How does each class fare, and which classes are taken for which?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.multiclass.classes import answers, measure, section

ANALYSIS = Analysis(name="classes", ask=measure.ask, answers=answers.answers, section=section.build)
