"""Which metric answers which question? The words are in templates/guide.toml."""

from evalreport.analyses.guide import section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(name="guide", section=section.build)
