"""How was this computed?"""

from evalreport.analyses.method import section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(name="method", section=section.build)
