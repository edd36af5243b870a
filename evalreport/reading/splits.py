"""A column that says whether each row is for training, validation, test or out of time."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import counted, named, series
from evalreport.reading.slicing import Slicer, slicer_of
from evalreport.reading.survey import Survey
from evalreport.reading.values import filled, spellings_by

MOST_SPLITS = 12


class Stage(IntEnum):
    """When a sample is used in a model's life."""

    TRAINING = 0
    DEVELOPMENT = 1  # the training sample of a scorecard, and the validation set of a language model
    VALIDATION = 2
    TEST = 3
    OUT_OF_TIME = 4


_SPELLINGS = {
    Stage.TRAINING: ("train", "training", "trn", "fit", "insample", "build"),
    Stage.DEVELOPMENT: ("dev", "development"),
    Stage.VALIDATION: ("val", "valid", "validation", "validate", "tune", "tuning", "calibration", "oof"),
    Stage.TEST: ("test", "testing", "tst", "holdout", "heldout", "eval", "evaluation", "oos", "outofsample"),
    Stage.OUT_OF_TIME: ("oot", "outoftime", "oottest", "testoot", "ootvalidation"),
}
_STAGES = {spelling: stage for stage, spellings in _SPELLINGS.items() for spelling in spellings}
_FILLER = ("set", "data", "dataset", "split", "rows", "predictions", "preds", "scores")


def stage_of(text: str) -> Stage | None:
    """The stage that a value such as "Train set", "2_valid" or "out-of-time" names."""
    words = [word for word in names.words(text) if word not in _FILLER and not word.isdecimal()]
    if words[-1:] == ["sample"] and words[0] not in ("in", "out"):
        words.pop()
    return _STAGES.get("".join(words))


def in_order(texts: Iterable[str]) -> list[str]:
    """Values that each name a stage, the earliest first."""
    return sorted(texts, key=lambda text: (stage_of(text), [word.zfill(9) for word in names.words(text)]))


@dataclass(frozen=True)
class Splits:
    """The samples of one column, numbered from the earliest. The last is the one that is reviewed."""

    slicer: Slicer
    stages: tuple[Stage, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """Return the samples' names as the table spells them."""
        return self.slicer.values

    @property
    def has_training(self) -> bool:
        """Whether the model was fitted on the first sample."""
        return self.stages[0] <= Stage.DEVELOPMENT and len(self.stages) > 1


def read_splits(survey: Survey, column: str) -> tuple[Splits, list[str]]:
    """The samples in their order, and notes on what was left aside."""
    counts = survey[column].counts or {}
    rows = {text: counts[text] for text in filled(counts)}
    strangers = [text for text in rows if stage_of(text) is None]
    if strangers or not 0 < len(rows) <= MOST_SPLITS:
        holds = f"holds {listed(strangers, 6)}" if strangers else "does not hold a few names of samples"
        raise InputError(
            f"--split: the column {quoted(column)} {holds}, so their order is unknown. "
            "Call the samples train, validation, test and oot, or choose rows with --where."
        )
    alike = {texts[0]: texts for texts in spellings_by(names.words, rows).values()}
    values = in_order(alike)
    stages = tuple(Stage(stage_of(value) or 0) for value in values)
    if stages[-1] == Stage.TRAINING:
        raise InputError(
            f"--split: {quoted(column)} holds only training rows, which flatter any model. "
            "Add the rows that were held out."
        )
    note = f"The review is of the rows whose {named(column)} is {named(values[-1])}"
    if values[:-1]:
        note += f", with {series([named(value) for value in values[:-1]], MOST_SPLITS)} beside them"
    notes = [f"{note}."]
    if blank := sum(counts.values()) - sum(rows.values()):
        notes.append(f"No sample holds the {counted(blank, 'row')} with a blank {named(column)}.")
    return Splits(slicer_of(column, [alike[value] for value in values]), stages), notes
