"""The list of options. To add one, add a field to `Options` and its name to the group of its question."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Generic, TypeVar, cast

from evalreport.common.errors import InputError, quoted
from evalreport.options import values
from evalreport.options.addresses import holds_password
from evalreport.options.values import IN_WINDOW, NOT_AFTER, Condition

# --- What an option is: how it is shown, what it accepts and what it then holds.

Accepted = TypeVar("Accepted")
Held = TypeVar("Held")


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")


def is_set(value: object) -> bool:
    """Whether a value was given. Click and notebooks pass None, "" or () for one that was not."""
    if isinstance(value, str | tuple):
        return len(value) > 0
    return value is not None


@dataclass(eq=False)
class Option(Generic[Accepted, Held]):
    """A field of `Options`. It is a descriptor, so that one declaration has two types.

    A caller may write `by="a"`, which is `Accepted`; the package reads `("a",)`, which is `Held`.
    """

    placeholder: str
    help: str
    read: Callable[[object], object] = values.text
    default: object = None
    repeatable: ClassVar[bool] = False

    @property
    def is_switch(self) -> bool:
        """Whether its flag takes no value."""
        return self.default is False

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, options: object, owner: type) -> Held:
        if options is None:  # `dataclass` asks the class for each field's default
            return cast(Held, self.default)
        return cast(Held, vars(options)[self.name])

    def __set__(self, options: object, value: Accepted) -> None:
        vars(options)[self.name] = self.parse(value)

    def parse(self, value: object, where: str = "") -> object:
        """The value as it is held. `where` tells, in an error, which file it came from."""
        if not is_set(value):
            return self.default
        return self._parse_given(value, where)

    def _parse_given(self, value: object, where: str) -> object:
        try:
            return self.read(value)
        except InputError:
            raise
        except ValueError as error:
            shown = "this value, which holds a password" if holds_password(str(value)) else quoted(value)
            raise InputError(f"{flag(self.name)}{where} takes {error}, not {shown}.") from None


@dataclass(eq=False)
class Repeatable(Option[Accepted, Held]):
    """An option that may be given several times, and holds a tuple."""

    default: object = ()
    repeatable = True

    def _parse_given(self, value: object, where: str) -> object:
        if isinstance(value, Mapping) and "=" in self.placeholder:
            value = [f"{key}={item}" for key, item in value.items()]
        is_one = isinstance(value, str | Mapping) or getattr(value, "ndim", None) == 0
        items = value if isinstance(value, Iterable) and not is_one else [value]
        parse_one = super()._parse_given
        return tuple(parse_one(item, where) for item in items)


PERIODS = ("day", "week", "month", "quarter", "year")

# What a caller may pass, then what the package reads. A table's columns may be named by number.
TextOption = Option[str | None, str | None]
Texts = Option[str | Iterable[str] | None, tuple[str, ...]]
Name = Option[str | int | None, str | None]
Names = Option[str | int | Iterable[str | int] | None, tuple[str, ...]]
ClassName = Option[object, str | None]
ClassesOption = Option[str | Iterable[object] | None, tuple[str, ...]]
NameOrArray = Option[str | int | Sized | None, str | None]
NamesOrArrays = Option[str | int | Iterable[object] | None, tuple[str, ...]]
NumberOption = Option[float | str | None, float | None]
NumbersOption = Option[float | str | Iterable[float | str] | None, tuple[float, ...]]
Price = Option[float | str | None, float | str | None]
Volumes = Option[float | str | Iterable[float | str] | None, tuple[str, ...]]
Path = Option[str | PathLike[str] | None, str | None]
Paths = Option[str | PathLike[str] | Iterable[str | PathLike[str]] | None, tuple[str, ...]]
PathOrPaths = Option[str | PathLike[str] | Iterable[str | PathLike[str]] | None, str | tuple[str, ...] | None]
Counts = Option[int | str | Iterable[int | str] | None, tuple[int, ...]]
Pairs = Option[str | Iterable[str] | Mapping[Any, object] | None, tuple[str, ...]]
Quantiles = Option[str | Iterable[str] | Mapping[float, str] | None, tuple[str, ...]]
FunctionOrPath = str | Callable[..., Any]
Functions = Option[FunctionOrPath | Iterable[FunctionOrPath] | None, tuple[FunctionOrPath, ...]]
PathOrTable = Option[object, str | None]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of one run. `resolve` also reads the config and checks them against each other."""

    predictions: PathOrPaths = Option(
        "PATH",
        "The predictions: a file, a folder, a glob, or - for standard input. Several are one model each.",
        values.one_or_more_paths,
    )
    output: Paths = Repeatable(
        "PATH",
        "What to write, by suffix: .html, .pdf, .json, .md, .xml, .csv or .ipynb. Default report.html.",
        values.location,
    )
    label: Name = Option("COL", "The column with the true outcome.")
    score: Names = Repeatable(
        "COL",
        "One model's scores: a column, a pattern such as prob_{class}, or a comma-separated list in "
        "the labels' sorted order. The first model is the reference. With 'p_*' each match is a model.",
    )
    prediction: Names = Repeatable(
        "COL", "One model's predicted class or number. Pairs up with --score in order."
    )
    task: TextOption = Option(
        "TASK", "binary, multiclass, regression, multilabel, retrieval or graded.", values.word
    )
    positive: ClassName = Option("VALUE", "The positive class.")
    classes: ClassesOption = Repeatable(
        "A,B,C", "The class of each entry of a score vector or list, in order. Default: sorted order."
    )
    score_kind: TextOption = Option(
        "KIND",
        "probability, percent, logit, rank, or confidence (in the predicted class).",
        values.one_of("probability", "percent", "logit", "rank", "confidence"),
    )
    low_is_positive: Option[bool | str | None, bool] = Option(
        "",
        "A low score means the positive class, as with credit points, and is flagged under a threshold. "
        "For results and grades, low is best.",
        values.switch,
        default=False,
    )
    query: Name = Option("COL", "Rank each query's rows. --id is then the item, and the label its relevance.")
    grade: Names = Repeatable("COL", "One system's grade on each item: pass or fail, or a number.")
    quantile: Quantiles = Repeatable(
        "LEVEL=COL",
        "A forecast's quantile, such as 0.9=q90. Give a level again for the next model. "
        "With a row for each level, give just the column of levels.",
        values.quantile,
    )
    exposure: NameOrArray = Option(
        "COL", "The outcome is a total over this exposure, and the prediction is a rate for one unit of it."
    )
    time: NameOrArray = Option(
        "COL", "When the event was seen, or else follow-up ended. The score is the risk by --horizon."
    )
    horizon: NumberOption = Option(
        "T", "The time by which the risk is predicted. Needs --time.", values.positive
    )
    audit: Names = Repeatable(
        "COL", "A trusted grade on a random part of the items, which corrects a --grade."
    )
    baseline: Price = Option(
        "VALUE",
        "The training positive rate or mean, a column with a simple forecast, or a grade to beat. "
        "Default: this file's own rate or mean.",
        values.number_or_column,
    )
    k: Counts = Repeatable(
        "K",
        "A cut-off for a ranked list, or the attempts of pass@k. Default 10 for retrieval, 5 for classes.",
        values.cutoff,
    )
    metric: Functions = Repeatable(
        "FILE.py:NAME",
        "Your own metric: a function of (outcome, output), or sklearn.metrics:NAME.",
        values.function,
    )
    threshold: NumbersOption = Repeatable(
        "T",
        "A row of the threshold table. The first is the operating threshold. Default 0.5, 0.3, 0.2, 0.1.",
        values.number,
    )
    top: Volumes = Repeatable(
        "K", "A volume to act on: a count, a share, or as in 30/day. Default 1%, 5%, 10%, 20%.", values.volume
    )
    bins: Option[int | str | None, int] = Option(
        "N", "Calibration bins. Default 10.", values.bins, default=10
    )
    level: Option[float | str | None, float] = Option(
        "L", "The level of every interval. Default 0.95.", values.level, default=0.95
    )
    target: Texts = Repeatable(
        "RULE",
        "Find a threshold that holds a precision, recall or specificity, such as 'precision >= 0.9'.",
        values.target,
    )
    cost: Price = Option("C", "What each flag costs: a number or a column. Needs --value.", values.price)
    value: Price = Option(
        "V", "What each positive caught is worth: a number or a column. Needs --cost.", values.price
    )
    by: NamesOrArrays = Repeatable("COL", "Slice the results by this column, or by two as A*B.")
    explore: NamesOrArrays = Repeatable(
        "COL", "Search this column and its pairs for weak segments. all takes every one that suits."
    )
    protected: NamesOrArrays = Repeatable("COL", "Compare this column's groups at the operating threshold.")
    worst: Option[int | str | None, int | None] = Option(
        "N", "How many of the rows with the highest loss a .csv output lists. Default 100.", values.cutoff
    )
    date: NameOrArray = Option("COL", "Show results over time, by this column.")
    period: TextOption = Option(
        "UNIT", "day, week, month, quarter or year. Default: to suit the dates.", values.one_of(*PERIODS)
    )
    weight: NameOrArray = Option("COL", "Sampling or importance weights.")
    count: NameOrArray = Option("COL", "Each row stands for this many identical rows.")
    negative_rate: NumberOption = Option(
        "R", "Only this share of the negatives was kept, so each stands for 1/R rows.", values.share
    )
    cluster: NameOrArray = Option("COL", "Rows that share a value are not independent.")
    id: NamesOrArrays = Repeatable(
        "COL",
        "Identifies a row, for joins and so that runs on the same rows are paired. "
        "LEFT=RIGHT if --outcomes has another name.",
    )
    sql: TextOption = Option(
        "TEXT", "A query. PREDICTIONS is then a SQLAlchemy URL, or env:NAME for one in the environment."
    )
    where: Texts = Repeatable(
        "RULE", "Keep the rows with COL OP VALUE, such as 'region == east'.", values.condition
    )
    model_column: Name = Option("COL", "In long format, the column that names the model. Needs --id.")
    outcomes: PathOrTable = Option(
        "FILE",
        "Outcomes and further columns, joined by --id. A prediction that has none is pending.",
        values.path,
    )
    absent_outcome: ClassName = Option(
        "VALUE", "The outcome of a row that --outcomes does not list, or what a blank grade counts as."
    )
    mature_after: TextOption = Option(
        "30d", "A row is pending until its --date is this long before --as-of.", values.duration
    )
    window: TextOption = Option(
        "1m",
        "Review only the newest mature rows: this long, up to --as-of less --mature-after.",
        values.duration,
    )
    as_of: Option[str | dt.date | None, str | None] = Option(
        "DATE",
        "The run's own date. Later rows are left out. In a history, the same date restates a run.",
        values.day,
    )
    split: Name = Option(
        "COL", "Review the latest of train, validation, test and out-of-time, with the others beside it."
    )
    reference: PathOrTable = Option(
        "FILE", "The development sample, for stability and the baseline.", values.path
    )
    sheet: Name = Option("NAME", "The Excel sheet to read.")
    delimiter: TextOption = Option("CHAR", "The field separator, if detected wrongly.", values.delimiter)
    decimal: TextOption = Option("CHAR", "The decimal mark: a point or a comma.", values.one_of(".", ","))
    encoding: TextOption = Option("NAME", "The text encoding, if detected wrongly.", values.encoding)
    date_format: TextOption = Option(
        "PATTERN", "How dates are written, such as %d/%m/%Y.", values.date_format
    )
    gate: Texts = Repeatable(
        "RULE", "A rule that must hold, such as 'roc_auc >= 0.75'. Exit 3 if it does not.", values.gate
    )
    warn: Texts = Repeatable(
        "RULE", "A gate's rule as an amber limit, whose breach is only a warning.", values.gate
    )
    allow: Texts = Repeatable(
        "CODE",
        "This data check is expected to fail here, such as volume_dropped. Its finding becomes a note.",
        values.word,
    )
    margin: Texts = Repeatable(
        "METRIC=N",
        "The smallest difference that matters, such as roc_auc=0.01 or mae=2%. "
        "Default 0.005 on a 0-1 scale, otherwise 1%.",
        values.margin,
    )
    rank_by: TextOption = Option(
        "METRIC",
        "The headline metric, by which the models are judged and ranked. Default: to suit the outcome.",
    )
    previous: Path = Option("RESULT.json", "Compare with this stored result.", values.location)
    history: Path = Option(
        "DIR", "Keep every run here, and compare with the last that passed.", values.location
    )
    title: TextOption = Option("TEXT", "The report's title.")
    name: Pairs = Repeatable(
        "KEY=TEXT",
        "What the report calls the rows, the positives, the currency, or a model, column or class, such as "
        "'rows=customers'.",
        values.pair,
    )
    about: Pairs = Repeatable(
        "KEY=TEXT",
        "A fact about the model, such as 'Owner=Retail risk', for the top of the report and the overview.",
        values.pair,
    )
    config: Path = Option("FILE", "A TOML file of options. Flags override it.", values.local_path)
    template: Path = Option("DIR", "A folder of templates, theme and logo to use first.", values.local_path)
    engine: TextOption = Option(
        "ENGINE",
        "memory, stream or spark. Default: memory, or stream when the input would not fit.",
        values.one_of("memory", "stream", "spark"),
    )

    @property
    def is_weighted(self) -> bool:
        """Whether rows differ in weight."""
        return bool(self.weight or self.negative_rate or self.exposure or self.time)

    @property
    def constant_prices(self) -> tuple[float, float] | None:
        """--cost and --value, if both are numbers."""
        if isinstance(self.cost, float) and isinstance(self.value, float):
            return self.cost, self.value
        return None

    @property
    def price_columns(self) -> dict[str, str]:
        """Those of --cost and --value, where they are no numbers."""
        given = {"cost": self.cost, "value": self.value}
        return {role: name for role, name in given.items() if isinstance(name, str)}

    @property
    def conditions(self) -> list[Condition]:
        """The rules of --where. Rows dated after --as-of did not exist then, and are left out too."""
        rules = [values.parse(text) for text in self.where]
        if self.date and self.as_of:
            text = f"{self.date} <= {self.as_of}"
            rules.append(
                Condition(self.date, NOT_AFTER, self.as_of, is_quoted=False, text=text, flag="--as-of")
            )
        if self.date and self.window:
            text = f"{self.date} in the last {self.window}"
            rules.append(Condition(self.date, IN_WINDOW, "", is_quoted=False, text=text, flag="--window"))
        return rules

    @property
    def level_column(self) -> str | None:
        """Where a forecast has a row for each level, the column that holds those."""
        return next((given for given in self.quantile if "=" not in given), None)

    @property
    def limits(self) -> tuple[str, ...]:
        """The rules of --gate and of --warn."""
        return *self.gate, *self.warn

    @property
    def tables(self) -> list[str]:
        """The paths of the predictions, and then those of the outcomes and the reference."""
        predictions = self.predictions if isinstance(self.predictions, tuple) else [self.predictions]
        return [path for path in (*predictions, self.outcomes, self.reference) if path]

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, as plain values."""
        given = {}
        for name, option in SPECS.items():
            value = getattr(self, name)
            if value != option.default:
                given[name] = list(value) if isinstance(value, tuple) else value
        return given


SPECS: dict[str, Option[object, object]] = {
    name: option for name, option in vars(Options).items() if isinstance(option, Option)
}


# --- The options under the question that each one answers, as --help and the manual list them.

OPTIONS_BY_QUESTION = {
    "What should be written?": ("output", "title", "name", "about", "template", "config"),
    "What do the columns mean?": (
        "label",
        "score",
        "prediction",
        "task",
        "positive",
        "classes",
        "score_kind",
        "low_is_positive",
    ),
    "How good is it, and which model is best?": ("baseline", "metric", "margin", "rank_by", "level", "bins"),
    "Where is it weak?": ("by", "explore", "protected", "date", "period", "worst"),
    "Which threshold should we set?": ("threshold", "top", "target", "cost", "value"),
    "Should this build fail?": ("gate", "warn", "allow", "previous", "history", "as_of"),
    "Does it hold in production?": (
        "outcomes",
        "absent_outcome",
        "mature_after",
        "window",
        "reference",
        "split",
    ),
    "Is it a ranking, a forecast or a set of grades?": ("query", "k", "quantile", "grade", "audit"),
    "Is the outcome a total, or a time to an event?": ("exposure", "time", "horizon"),
    "What does a row stand for?": ("id", "weight", "count", "negative_rate", "cluster"),
    "How are the rows read?": (
        "sql",
        "where",
        "model_column",
        "sheet",
        "delimiter",
        "decimal",
        "encoding",
        "date_format",
        "engine",
    ),
}
