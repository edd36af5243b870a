"""pandas's periods and intervals, which Arrow stores as bare numbers with a note of their type."""

import json
from collections.abc import Mapping

import pyarrow as pa

_CALENDAR_FREQUENCIES = ("D", "M", "Q-DEC", "Y-DEC", "A-DEC")
_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}


def metadata_of(kind: pa.DataType) -> Mapping[bytes, bytes]:
    """An extension type as a file's field describes it."""
    if not isinstance(kind, pa.ExtensionType):
        return {}
    return {
        b"ARROW:extension:name": kind.extension_name.encode(),
        b"ARROW:extension:metadata": kind.__arrow_ext_serialize__(),
    }


def spelled_out(storage: pa.Array, metadata: Mapping[bytes, bytes]) -> pa.Array:
    """Periods and intervals as text. A column of any other type stays as it is."""
    extension = metadata.get(b"ARROW:extension:name")
    if extension not in (b"pandas.period", b"pandas.interval"):
        return storage
    settings = json.loads(metadata[b"ARROW:extension:metadata"])
    if extension == b"pandas.period":
        return _periods(storage, settings["freq"])
    opening, closing = _BRACKETS[settings["closed"]]
    texts = [ends and f"{opening}{ends['left']}, {ends['right']}{closing}" for ends in storage.to_pylist()]
    return pa.array(texts, pa.string())


def _periods(ordinals: pa.Array, frequency: str) -> pa.Array:
    """Calendar periods by their names, and others, such as weeks and fiscal quarters, by their start."""
    import pandas

    encoded = ordinals.dictionary_encode()
    periods = pandas.PeriodIndex.from_ordinals(encoded.dictionary.to_numpy(), freq=frequency)
    if frequency not in _CALENDAR_FREQUENCIES:
        periods = periods.to_timestamp()
    return pa.array(list(periods.astype(str)), pa.string()).take(encoded.indices)
