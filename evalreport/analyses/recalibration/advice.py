"""Whether to apply a correction, and what that adds to the advice on calibration."""

from dataclasses import replace

from evalreport.analyses.evidence.dependence import copies
from evalreport.core.inference import Uncertain
from evalreport.core.measured import Measurements
from evalreport.result import Finding, Recalibration, Result

GAIN_THAT_MATTERS = 0.01  # of the loss, where no fault of calibration was found


def conclude(result: Result, measurements: Measurements) -> Result:
    """Recommend a correction only where it is shown to help."""
    faulty = {finding.model for finding in result.findings if finding.code == "miscalibrated"}
    models = []
    for model in result.models:
        if found := model.recalibration:
            matters = model.name in faulty or (found.gain.value or 0) >= GAIN_THAT_MATTERS * found.fitted_loss
            model = replace(
                model, recalibration=replace(found, recommended=matters and _helps(found, measurements))
            )
        models.append(model)
    corrections = {model.name: model.recalibration for model in models}
    findings = [_advised(finding, corrections.get(finding.model or "")) for finding in result.findings]
    return replace(result, models=tuple(models), findings=tuple(findings))


def _helps(found: Recalibration, measurements: Measurements) -> bool:
    """A slope under zero would hide that the model points the wrong way."""
    level = measurements.context.level
    gain = Uncertain.of(found.gain, level)
    return bool(gain and gain.inflated(copies(measurements)).interval(level)[0] > 0 and found.slope > 0)


def _advised(finding: Finding, found: Recalibration | None) -> Finding:
    if finding.code != "miscalibrated" or found is None:
        return finding
    if found.recommended:
        return replace(finding, next_step=f"{finding.next_step} The formula is under “Recalibration”.")
    return replace(finding, next_step=f"{finding.next_step} A simple correction is not yet shown to help.")
