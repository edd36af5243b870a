"""Which earlier runs this one is compared with."""

import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from evalreport.analyses.history.identity import has_same_predictions, is_same_run
from evalreport.common.errors import InputError, quoted
from evalreport.core.past import Past
from evalreport.result import Gate, ModelResult, ReferenceRole, Result, failed_gates

FIRST_RUNS = 3
_NAMES: dict[ReferenceRole | None, str] = {
    "pinned": "the pinned run",
    "last passed": "the last run that passed",
}


@dataclass(frozen=True)
class Reference:
    """The earlier runs, as they bear on one result."""

    run: Result | None
    role: ReferenceRole | None
    first_runs: list[Result]  # the earliest that passed, where there are others besides `run`
    usable: list[Result]  # oldest first
    unusable: list[str]  # each file's name, with the reason
    may_be_newer: list[str]  # the unreadable files that may hold the true reference

    @property
    def is_first_run(self) -> bool:
        """Whether there is nothing to compare with, and nothing that should have been there."""
        return self.run is None and not self.unusable

    @property
    def failing_since(self) -> str | None:
        """When the latest runs began to fail their gates, if they did."""
        failures = list(takewhile(failed_gates, reversed(self.usable)))
        return failures[-1].run.created if failures else None


def name_of(role: ReferenceRole | None) -> str:
    """What a sentence calls the reference run."""
    return _NAMES.get(role, "the previous run")


def find_reference(now: Result, past: Past) -> Reference:
    """The pinned result, or else the latest other run that passed."""
    if past.pinned and (why := _incomparable(now, past.pinned)):
        raise InputError(
            f"--previous {now.run.options['previous']} cannot be compared: {why}. "
            "Give a result for the same outcome."
        )
    others = {path: run for path, run in past.runs.items() if not is_same_run(run, now)}
    reasons = past.unreadable | {path: _incomparable(now, run) for path, run in others.items()}
    unusable = [f"{path.name} ({why})" for path, why in reasons.items() if why]
    usable = [run for path, run in others.items() if not reasons[path]]
    if past.pinned:
        return Reference(past.pinned, "pinned", [], usable, unusable, [])
    failed = [run for run in past.runs.values() if failed_gates(run)]
    sound = [run for run in usable if _has_passed(run, failed) and not has_same_predictions(run, now)]
    if not sound:
        return Reference(None, None, [], usable, unusable, [])
    if may_be_newer := _may_be_newer(now, sound[-1], past):
        return Reference(None, None, [], usable, unusable, [path.name for path in may_be_newer])
    role: ReferenceRole = "previous" if sound[-1] is usable[-1] else "last passed"
    return Reference(sound[-1], role, sound[:-1][:FIRST_RUNS], usable, unusable, [])


def uncleared(failed: Result, rerun: Result) -> list[Gate]:
    """The failed gates whose rules a later run of the same predictions did not pass."""

    def key(gate: Gate) -> tuple[str, str | None]:
        return "".join(gate.rule.lower().split()), gate.model

    passed = {key(gate) for gate in rerun.gates if gate.status == "pass"}
    return [gate for gate in failed_gates(failed) if key(gate) not in passed]


def counterpart(model: ModelResult, now: Result, then: Result) -> ModelResult | None:
    """The earlier model of the same name, or the only one if each run has one."""
    if len(now.models) == len(then.models) == 1:
        return then.models[0]
    return next((earlier for earlier in then.models if earlier.name == model.name), None)


def class_keys(result: Result) -> set[str]:
    """The classes whatever their case, unless a positive class stands for them."""
    return set() if result.data.positive else {name.casefold() for name in result.data.classes}


def _has_passed(run: Result, failed: list[Result]) -> bool:
    """Predictions that failed a gate are not cleared by other options, by other gates, or by none."""
    if failed_gates(run):
        return False
    earlier = (other for other in failed if other.run.sequence <= run.run.sequence or not run.gates)
    return not any(has_same_predictions(other, run) and uncleared(other, run) for other in earlier)


def _may_be_newer(now: Result, latest: Result, past: Past) -> list[Path]:
    """Unreadable runs, unless a run no newer than `latest` saw them in the folder when it was stored."""
    older = {
        stem
        for run in past.runs.values()
        if run.run.sequence <= latest.run.sequence
        for stem in run.run.after
    }
    stored = [path for path in past.unreadable if re.fullmatch("[0-9a-f]{16}", path.stem)]
    return [path for path in stored if path.stem not in older and path.stem != now.run.id]


def _incomparable(now: Result, then: Result) -> str | None:
    if then.task != now.task:
        return f"its task is {then.task}, not {now.task}"
    if (then.data.positive or "").casefold() != (now.data.positive or "").casefold():
        return f"its positive class is {quoted(then.data.positive)}, not {quoted(now.data.positive)}"
    if class_keys(now) and class_keys(now).isdisjoint(class_keys(then)):
        return "it has other classes"
    return None
