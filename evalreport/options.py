"""Every option, once. Flags, notebook parameters, keywords and TOML keys all derive from `Options`."""

import codecs
import math
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from evalreport import rules
from evalreport.common.errors import InputError, did_you_mean, quoted
from evalreport.common.files import check_writable

DEFAULT_OUTPUT = "report.html"
REPORT_SUFFIXES = (".html", ".pdf", ".json", ".md", ".xml")
RUN_OPTIONS = ("notebook", "no_notebook", "timeout", "quiet")
PERIODS = ("day", "week", "month", "quarter", "year")


@dataclass(frozen=True)
class Spec:
    placeholder: str
    help: str
    read: Callable[[Any], Any]
    repeatable: bool
    tasks: tuple[str, ...]


def _text(value: Any) -> str:
    # papermill turns `-p positive 1` into a number and `-p positive True` into a boolean.
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise ValueError("one name or value")
    return str(value)


def _path(value: Any) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else _text(value)


def _number(
    expected: str = "a number", allowed: Callable[[float], bool] = math.isfinite
) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not (math.isfinite(number) and allowed(number)):
            raise ValueError(expected)
        return number

    return read


def _bins(value: Any) -> int:
    return int(_number("a whole number from 2 to 100", lambda n: n in range(2, 101))(value))


def _volume(value: Any) -> str:
    text, expected = _text(value).strip(), "a count such as 500 or a share such as 10%"
    if text.endswith("%"):
        return f"{_number(expected, lambda n: 0 < n <= 100)(text[:-1]):.10g}%"
    return str(int(_number(expected, lambda n: n >= 1 and n == int(n))(text)))


def _one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if (text := _text(value).lower()) not in choices:
            raise ValueError("one of " + ", ".join(map(repr, choices)))
        return text

    return read


def _delimiter(value: Any) -> str:
    words = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
    text = words.get(_text(value).lower(), _text(value))
    if len(text) != 1 or not text.isascii() or text in '"\r\n\0':
        raise ValueError("one character, or one of tab, comma, semicolon, pipe and space")
    return text


def _encoding(value: Any) -> str:
    try:
        "".encode(_text(value))
        return codecs.lookup(_text(value)).name
    except LookupError:
        raise ValueError("the name of an encoding, such as utf-8, cp1252 or shift_jis") from None


def _date_format(value: Any) -> str:
    if "%y" not in _text(value).lower() and "%F" not in _text(value):
        raise ValueError("a strptime pattern with a year, such as %d/%m/%Y")
    return _text(value)


def _option(
    placeholder: str, help: str, read: Callable[[Any], Any] = _text, *, default: Any = None, only: str = ""
) -> Any:
    return field(
        default=default, metadata={"spec": Spec(placeholder, help, read, default == (), tuple(only.split()))}
    )


_positive_number = _number("a number above 0", lambda n: 1e-30 < n < 1e30)
_CLASSES = "binary multiclass"


@dataclass(frozen=True)
class Options:
    # fmt: off
    predictions: str | None = _option(
        "PATH", "The predictions: a file, a folder, a glob, or - for standard input.", _path)
    output: tuple[str, ...] = _option(
        "PATH", "What to write, by suffix: .html, .pdf, .json, .md, .xml or .ipynb. Default report.html.",
        _path, default=())
    label: str | None = _option("COL", "The column with the true outcome.")
    score: tuple[str, ...] = _option(
        "COL", "One model's scores: a column, a pattern such as prob_{class}, or a comma-separated list in "
        "the labels' sorted order. The first model is the reference.", default=())
    prediction: tuple[str, ...] = _option(
        "COL", "One model's predicted class or number. Pairs up with --score in order.", default=())
    task: str | None = _option(
        "TASK", "binary, multiclass or regression.", _one_of("binary", "multiclass", "regression"))
    positive: str | None = _option("VALUE", "The positive class.", only="binary")
    score_kind: str | None = _option(
        "KIND", "probability, percent, logit, rank, or confidence (in the predicted class).",
        _one_of("probability", "percent", "logit", "rank", "confidence"), only=_CLASSES)
    baseline: float | None = _option(
        "NUMBER", "What the baseline predicts: the training positive rate or mean. Default: this file's own.",
        _number(), only="binary regression")
    threshold: tuple[float, ...] = _option(
        "T", "A row of the threshold table. The first is the operating threshold. "
        "Default 0.5, 0.3, 0.2, 0.1.", _number(), default=(), only=_CLASSES)
    top: tuple[str, ...] = _option(
        "K", "A volume to act on, as a count or a share. Default 1%, 5%, 10%, 20%.",
        _volume, default=(), only="binary")
    bins: int = _option("N", "Calibration bins. Default 10.", _bins, default=10)
    level: float = _option(
        "L", "The level of every interval. Default 0.95.",
        _number("a level from 0.5 to 0.9999, such as 0.95", lambda n: 0.5 <= n <= 0.9999), default=0.95)
    cost: float | None = _option("C", "What each flag costs. Needs --value.", _positive_number, only="binary")
    value: float | None = _option(
        "V", "What each positive caught is worth. Needs --cost.", _positive_number, only="binary")
    by: tuple[str, ...] = _option("COL", "Slice the results by this column.", default=())
    date: str | None = _option("COL", "Show results over time, by this column.")
    period: str | None = _option(
        "UNIT", "day, week, month, quarter or year. Default: to suit the dates.", _one_of(*PERIODS))
    weight: str | None = _option("COL", "Sampling or importance weights.")
    count: str | None = _option("COL", "Each row stands for this many identical rows.")
    cluster: str | None = _option("COL", "Rows that share a value are not independent.")
    sheet: str | None = _option("NAME", "The Excel sheet to read.")
    delimiter: str | None = _option("CHAR", "The field separator, if detected wrongly.", _delimiter)
    decimal: str | None = _option("CHAR", "The decimal mark: a point or a comma.", _one_of(".", ","))
    encoding: str | None = _option("NAME", "The text encoding, if detected wrongly.", _encoding)
    date_format: str | None = _option("PATTERN", "How dates are written, such as %d/%m/%Y.", _date_format)
    gate: tuple[str, ...] = _option(
        "RULE", "A rule that must hold, such as 'roc_auc >= 0.75'. Exit 3 if it does not.",
        lambda value: rules.parse(_text(value)).text, default=())
    previous: str | None = _option("RESULT.json", "Compare with this stored result.", _path)
    history: str | None = _option("DIR", "Keep every run here, and compare with the last that passed.", _path)
    title: str | None = _option("TEXT", "The report's title.")
    config: str | None = _option("FILE", "A TOML file of options. Flags override it.", _path)
    template: str | None = _option("DIR", "A folder of templates, theme and logo to use first.", _path)
    engine: str | None = _option(
        "ENGINE", "memory, stream or spark. Default: memory, or stream when the input would not fit.",
        _one_of("memory", "stream", "spark"))
    # fmt: on

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, as plain values."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    def check_task(self, task: str, why: str) -> None:
        for name in self.given():
            if (tasks := SPECS[name].tasks) and task not in tasks:
                raise InputError(
                    f"{flag(name)} applies to {' and '.join(tasks)} tasks, and this one is {task} ({why}). "
                    f"Remove {flag(name)}, or correct the task with --task."
                )
        if task == "binary" and self.baseline is not None and not 0 < self.baseline < 1:
            raise InputError(
                f"--baseline is the training positive rate, between 0 and 1, not {self.baseline:g}."
            )


SPECS: dict[str, Spec] = {f.name: f.metadata["spec"] for f in fields(Options)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def is_set(value: object) -> bool:
    return value is not None and not (isinstance(value, str | tuple) and len(value) == 0)


def resolve(given: Mapping[str, Any]) -> Options:
    """Check options from any of the four places, over those of the config file that they name."""
    values = _read(given, "")
    if "config" in values:
        values = _read_config(Path(values.pop("config"))) | values
    options = Options(**values)
    _check_together(options)
    return options


def _read(given: Mapping[str, Any], where: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name in RUN_OPTIONS:
            raise InputError(
                f"{quoted(name)}{where} is about the run itself. Pass {flag(name)} to the command."
            )
        if name not in SPECS:
            raise InputError(f"Unknown option {quoted(name)}{where}.{did_you_mean(name, SPECS, cutoff=0)}")
        if not is_set(value):
            continue
        spec = SPECS[name]
        several = spec.repeatable and isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        read = []
        for item in value if several else [value]:
            try:
                read.append(spec.read(item))
            except InputError:
                raise
            except ValueError as error:
                raise InputError(f"{flag(name)}{where} takes {error}, not {quoted(item)}.") from None
        values[name] = tuple(read) if spec.repeatable else read[0]
    return values


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}. Check --config.") from None
    except ValueError as error:
        raise InputError(f"The config {path} is not valid TOML: {error}. Text needs quotes.") from None
    values = _read(table, f" in {path}")
    if "config" in values:
        raise InputError(f"{path} names another config. Put all the options in one file.")
    for name, value in values.items():
        if SPECS[name].read is _path and value != "-":
            beside = [str(path.parent / item) for item in (value if isinstance(value, tuple) else [value])]
            values[name] = tuple(beside) if isinstance(value, tuple) else beside[0]
    return values


def _check_together(options: Options) -> None:
    if (options.cost is None) != (options.value is None):
        raise InputError(
            "--cost and --value go together: what a flag costs, and what a positive caught is worth."
        )
    if options.cost and options.value and options.cost >= options.value:
        raise InputError(
            f"--cost {options.cost:g} is not below --value {options.value:g}, so no flag could ever pay. "
            "Check whether the two are swapped."
        )
    for name in ("period", "date_format"):
        if getattr(options, name) and not options.date:
            raise InputError(f"{flag(name)} needs --date, the column that holds the dates.")
    if options.score and options.prediction and len(options.score) != len(options.prediction):
        raise InputError("--score and --prediction pair up in order. Give the same number of each.")
    for name in ("score", "by") if options.score else ("prediction", "by"):
        if repeated := [item for item in getattr(options, name) if getattr(options, name).count(item) > 1]:
            raise InputError(f"{flag(name)} names {quoted(repeated[0])} twice. Give it once.")
    for rule in map(rules.parse, options.gate):
        if rule.anchor == "previous" and not (options.previous or options.history):
            raise InputError(
                f"The gate {quoted(rule.text)} needs an earlier run. Add --previous or --history."
            )
    if options.previous and not Path(options.previous).is_file():
        raise InputError(
            f"--previous: there is no file {options.previous}. Give a result written by -o NAME.json."
        )
    if (
        options.previous
        and options.gate
        and Path(options.previous).resolve() in (Path(o).resolve() for o in options.output)
    ):
        raise InputError(
            f"Writing {options.previous} would replace the --previous result even if a gate failed, "
            "and a retry would then pass. "
            "Write to another name, or use --history."
        )
    if options.history:
        check_writable(Path(options.history, "run.json"))
    if options.template and not Path(options.template).is_dir():
        raise InputError(f"--template: there is no folder {options.template}. `evalreport init` makes one.")
    if options.task:
        options.check_task(options.task, "from --task")
    check_outputs(options.output, (*REPORT_SUFFIXES, ".ipynb"), [options.predictions])


def check_outputs(paths: Iterable[str], suffixes: Iterable[str], inputs: Iterable[str | None] = ()) -> None:
    needed = {Path(name).resolve() for name in inputs if name}
    for path in map(Path, paths):
        if path.suffix.lower() not in suffixes:
            why = (
                "only `evalreport build` with its notebook writes one"
                if path.suffix == ".ipynb"
                else "unknown suffix"
            )
            raise InputError(f"Cannot write {path}: {why}. End the name with one of {', '.join(suffixes)}.")
        if path.resolve() in needed:
            raise InputError(f"Writing {path} would overwrite an input of this run. Choose another name.")
        check_writable(path)
