"""Did the outcome's level move over time, or did the model decay?"""

from evalreport.analyses.periods import answers, decay, section
from evalreport.core.analysis import Analysis
from evalreport.core.look_alikes import SKETCHES

ANALYSIS = Analysis(
    name="periods",
    probes=(SKETCHES,),
    applies=lambda result: result.data.period is not None,
    conclude=decay.conclude,
    answers=answers.answers,
    section=section.build,
    caveats={
        "calibration_drift": "the predictions have drifted",
        "weak_period": "there was a bad spell",
        "base_rate_shift": "the {level} moves over time",
    },
)
