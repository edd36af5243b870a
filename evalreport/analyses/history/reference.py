"""Which earlier run this one is compared with."""

from dataclasses import dataclass

from evalreport.common.errors import InputError, quoted
from evalreport.core.past import Past
from evalreport.result import ModelResult, Result, failed_gates


@dataclass(frozen=True)
class Reference:
    """The earlier runs, as they bear on one result."""

    run: Result | None
    usable: list[Result]  # oldest first
    unusable: list[str]  # each file's name, with the reason

    @property
    def is_first_run(self) -> bool:
        """Whether there is nothing to compare with, and nothing that should have been there."""
        return self.run is None and not self.unusable


def find_reference(now: Result, past: Past) -> Reference:
    """The pinned result, or else the latest other run that passed."""
    if past.pinned and (why := _incomparable(now, past.pinned)):
        raise InputError(
            f"--previous {now.run.options['previous']} cannot be compared: {why}. "
            "Give a result for the same outcome."
        )
    others = {path: run for path, run in past.runs.items() if run.run.id != now.run.id}
    reasons = past.unreadable | {path: _incomparable(now, run) for path, run in others.items()}
    unusable = [f"{path.name} ({why})" for path, why in reasons.items() if why]
    usable = [run for path, run in others.items() if not reasons[path]]
    # Other options do not make the same predictions a new sample, nor does leaving out the gates clear them.
    rejected = {_predictions(run) for run in past.runs.values() if failed_gates(run)}
    passed = [run for run in usable if not failed_gates(run)]
    sound = [run for run in passed if run.gates or _predictions(run) not in rejected]
    latest = next((run for run in reversed(sound) if _predictions(run) != _predictions(now)), None)
    return Reference(past.pinned or latest, usable, unusable)


def counterpart(model: ModelResult, now: Result, then: Result) -> ModelResult | None:
    """The earlier model of the same name, or the only one if each run has one."""
    if len(now.models) == len(then.models) == 1:
        return then.models[0]
    return next((earlier for earlier in then.models if earlier.name == model.name), None)


def class_keys(result: Result) -> set[str]:
    """The classes whatever their case, unless a positive class stands for them."""
    return set() if result.data.positive else {name.casefold() for name in result.data.classes}


def _incomparable(now: Result, then: Result) -> str | None:
    if then.task != now.task:
        return f"its task is {then.task}, not {now.task}"
    if (then.data.positive or "").casefold() != (now.data.positive or "").casefold():
        return f"its positive class is {quoted(then.data.positive)}, not {quoted(now.data.positive)}"
    if class_keys(now) and class_keys(now).isdisjoint(class_keys(then)):
        return "it has other classes"
    return None


def _predictions(result: Result) -> tuple[str, ...]:
    return result.data.sha256 or result.run.id, result.data.label, *(model.name for model in result.models)
