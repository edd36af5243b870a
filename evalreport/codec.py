"""Frozen dataclasses to plain JSON values and back, checked against their annotations."""

import math
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints


def encode(value: Any) -> Any:
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    return value.item() if hasattr(value, "item") else value


_hints = cache(get_type_hints)


def decode(value: Any, shape: Any, where: str) -> Any:
    origin, arguments = get_origin(shape), get_args(shape)
    if origin in (Union, UnionType):
        return None if value is None and NoneType in arguments else decode(value, arguments[0], where)
    if is_dataclass(shape) and isinstance(shape, type) and isinstance(value, dict):
        for f in fields(shape):
            if f.name not in value and f.default is MISSING and f.default_factory is MISSING:
                raise ValueError(f"{where}.{f.name} is missing")
        hints = _hints(shape)
        return shape(
            **{key: decode(value[key], hints[key], f"{where}.{key}") for key in hints if key in value}
        )
    if origin is tuple and isinstance(value, list):
        return tuple(decode(item, arguments[0], where) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: decode(item, arguments[1], f"{where}.{key}") for key, item in value.items()}
    is_number = shape is float and type(value) in (int, float) and math.isfinite(value)
    if (
        is_number
        or shape is Any
        or (origin is Literal and value in arguments)
        or type(value) is shape is not float
    ):
        return value
    raise ValueError(f"{where} has a value of the wrong kind")
