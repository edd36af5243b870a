"""A result as JSON, and back."""

import json
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, NoReturn, Required, TypedDict

import msgspec

from evalreport.common.errors import InputError
from evalreport.common.stores import Location, located
from evalreport.result import PARTS, SCHEMA_VERSION, ModelResult, Result


class NewerResultError(InputError):
    """A later release wrote the result."""


class _ModelOutline(TypedDict, total=False):
    name: Any
    score_kind: Any
    metrics: Any
    calibration_gap: Any
    stability: Any


class _Outline(TypedDict, total=False):
    schema_version: Required[int]
    task: Any
    title: Any
    data: Any
    run: Any
    gates: Any
    checks: Any
    own_metrics: Any
    headline: Any
    models: list[_ModelOutline]


def _as_builtin(value: Any) -> object:
    """For a `Numeral`, and for one of NumPy's scalars."""
    return str(value) if isinstance(value, str) else value.item()


def as_json(result: Result, *, indented: bool = True) -> bytes:
    """Strict JSON, which is the same for the same result."""
    by_name = {field.name: getattr(result, field.name) for field in fields(Result)}
    plain = msgspec.to_builtins(by_name, enc_hook=_as_builtin)
    for model in plain["models"]:
        own = model.pop("parts")
        model |= {key: own.get(key, PARTS[key].empty) for key in sorted(PARTS)}
    # With an indent, `json` leaves its C encoder and takes several times as long.
    text = json.dumps(plain, indent=1 if indented else None, ensure_ascii=False, allow_nan=False) + "\n"
    return text.encode("utf-8", "backslashreplace")


def as_dict(result: Result) -> dict[str, Any]:
    """Plain dictionaries and lists, exactly as in the JSON."""
    return dict(json.loads(as_json(result, indented=False)))


def read(path: str | Location, text: str | None = None) -> Result:
    """A stored result whose fields all have the right types. `text` is one that a notebook there holds."""
    file = located(path)
    try:
        stored = json.loads(text or file.read_bytes().decode("utf-8-sig"), parse_constant=_refuse_constant)
        version = stored.get("schema_version") if isinstance(stored, dict) else None
        if not isinstance(version, int):
            raise ValueError("it has no schema_version")
        if version <= SCHEMA_VERSION:
            result = msgspec.convert(stored, Result)
            return replace(result, models=tuple(map(_with_parts, result.models, stored["models"])))
    except OSError as error:
        raise InputError(f"Cannot read the result {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise damaged(path, str(error)) from None
    raise NewerResultError(f"{path} has the newer schema_version {version}. Upgrade evalreport to read it.")


def _with_parts(model: ModelResult, stored: dict[str, Any]) -> ModelResult:
    for key in sorted(PARTS.keys() & stored.keys()):
        try:
            model = PARTS[key].into(model, msgspec.convert(stored[key], PARTS[key].shape))
        except msgspec.ValidationError as error:
            raise ValueError(f"under a model's {key}: {error}") from None
    return model


def read_outline(path: Location) -> Result:
    """A stored result without its tables: what it takes to place it in a history and draw the trend."""
    with suppress(OSError, ValueError, RecursionError, msgspec.MsgspecError):
        stored = msgspec.json.decode(path.read_bytes(), type=_Outline)
        if stored["schema_version"] <= SCHEMA_VERSION:
            return msgspec.convert(stored, Result)
    return read(path)  # which says what is wrong, if anything is


def damaged(path: str | Location, why: str) -> InputError:
    """The refusal of a file that holds no whole result."""
    return InputError(
        f"{path} is damaged or is not an evalreport result: {why}. Build it again with -o NAME.json."
    )


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")
