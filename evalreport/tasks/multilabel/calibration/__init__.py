"""Does a tag with a probability of 30% turn out true three times in ten?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.multilabel.calibration import measure, section

ANALYSIS = Analysis(
    name="calibration",
    ask=measure.ask,
    checks=(measure.miscalibrated,),
    answers=section.answers,
    section=section.build,
    caveats={"miscalibrated": "the probabilities cannot be taken at face value"},
)
