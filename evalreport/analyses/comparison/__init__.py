"""Is the challenger better? The differences themselves come with the metrics, from `core.scoring`."""

from evalreport.analyses.comparison import section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(name="comparison", applies=lambda result: len(result.models) > 1, section=section.build)
