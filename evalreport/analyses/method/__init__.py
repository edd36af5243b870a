"""How was this computed?"""

from evalreport.analyses.method import section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(name="method", needs_outcomes=False, section=section.build)
