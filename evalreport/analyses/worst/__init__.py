"""Which rows should somebody look at? They go to a CSV file, and never into the result."""

from evalreport.analyses.worst import listing
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(name="worst", probes=(listing.LOSSES,))
