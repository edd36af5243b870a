"""Quantile forecasts with a row for each level, as forecast hubs and scoringutils write them."""

from dataclasses import replace

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.options import Options
from evalreport.reading.joining import require_agreement
from evalreport.reading.roles import find_label
from evalreport.reading.values import Speller
from evalreport.sources.joins import AT, JoinedSource
from evalreport.sources.source import Renamed, Source


def value_column(source: Source, options: Options) -> str:
    """The column with each level's forecast."""
    named = (*options.prediction, *options.score)
    given = [names.require(name, source.columns, "--prediction") for name in named]
    outputs = [name for name in source.columns if names.is_output(name) and names.is_plain(name)]
    found = given or outputs or [name for name in source.columns if names.words(name) == ("value",)]
    if len(found) != 1:
        raise InputError(
            "With a row for each level, one column holds the forecasts. Name it with --prediction. "
            f"The columns are {listed(source.columns)}."
        )
    return found[0]


def with_ids(source: Source, options: Options) -> Options:
    """Without --id, a forecast is known by all the columns that have no other role, as in scoringutils."""
    if options.id or options.outcomes:
        return options
    value = value_column(source, options)
    label = find_label(source, options, [value])
    roles = [value, label, options.level_column, options.model_column, options.baseline]
    taken = [name for name in roles if isinstance(name, str)]
    return replace(options, id=[name for name in source.columns if name and not names.lookup(name, taken)])


class ByLevel(Renamed):
    """The levels were joined like models. Here each is a column, and the median has the model's name."""

    has_unique_ids = True

    def __init__(self, joined: JoinedSource, options: Options) -> None:
        value = value_column(joined.sources[0], options)
        self.label = joined.label or find_label(joined, options, [value, *joined.ids])
        require_agreement(joined, [self.label, options.weight, options.count], Speller())
        written = {version: version.rpartition(AT) for version in joined.models}
        levels = {text: _level(text, options) for _, _, text in written.values()}
        scale = 100 if max(levels.values()) > 1 else 1
        is_one_model = len({model for model, _, _ in written.values()}) == 1 and not options.model_column
        inner_names = {name: name for name in joined.columns if name != value}
        self.quantiles = []
        for version, (model, _, text) in written.items():
            level, own = levels[text] / scale, value if is_one_model else model
            name = own if level == 0.5 else f"{own}{AT}{level:.10g}"
            if name in inner_names or not 0 < level < 1:
                raise InputError(
                    f"--quantile: the level {quoted(text)} is written in two ways, or is not between "
                    "0 and 1. Write each level one way, or leave such rows out with --where."
                )
            inner_names[name] = names.owned(value, version)
            self.quantiles.append(f"{level:.10g}={name}")
        if 0.5 * scale not in levels.values():
            raise InputError(f"--quantile: the levels {listed(levels)} have no median. Add the rows of 0.5.")
        super().__init__(joined, list(inner_names), inner_names)
        self.notes = [note for note in self.notes if "were joined by id" not in note]


def _level(text: str, options: Options) -> float:
    try:
        return float(text.replace(",", ".").removesuffix("%"))
    except ValueError:
        raise InputError(
            f"--quantile: {quoted(text)} in {quoted(options.level_column)} is no level. "
            "Leave the rows that are no quantiles out with --where."
        ) from None
