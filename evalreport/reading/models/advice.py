"""What to tell a user whose file has several possible outputs. Only what fits the values is offered."""

import shlex
from collections.abc import Collection, Sequence

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, NoOutcomeError, listed, quoted
from evalreport.reading import fit
from evalreport.reading.models import class_columns
from evalreport.reading.survey import Survey
from evalreport.reading.values import labels
from evalreport.sources.cells import as_text
from evalreport.stats.rows import Array


class Adviser:
    """Words refusals from the first rows of a surveyed table."""

    def __init__(self, survey: Survey, label: str, speller: labels.Speller) -> None:
        self.survey = survey
        self.label = label
        self.speller = speller

    def several_scores(self, found: Sequence[str]) -> InputError:
        """The refusal of several columns, or patterns, that may each be a model's scores."""
        if not all(name in self.survey.columns and self.survey[name].numbers.are_scalars for name in found):
            return several(found, "--score")
        self.refuse_ranked(found)
        if class_columns.adds_up(self.survey.source, found):
            return self.unnamed_class_columns(found)
        return several(found, "--score", offered=self._rising_with_outcome(found))

    def refuse_ranked(self, columns: Collection[str]) -> None:
        """Refuse the scores of a top-k list: they fall along every row, whichever class is predicted."""
        if not all(self.survey[name].numbers.readable for name in columns):
            return
        columns = self._in_file_order(columns)
        scores = self._scores(columns)
        steps = np.diff(scores[np.isfinite(scores).all(axis=1)], axis=1)
        if len(steps) < 10 or (steps > 0).any() or not (steps < 0).any():
            return
        is_called_ranked = all(names.has(name, ("top", "topk", "rank")) for name in columns)
        are_shares = all(self.survey[name].numbers.are_shares for name in columns)
        could_be_one_row = are_shares and np.nanmax(scores.sum(axis=1)) <= 1.05
        # Of two classes, the commoner may well have the higher score in every row.
        if not is_called_ranked and not (could_be_one_row and len(set(self._keys(self.label))) > 2):
            return
        answers = self._likeliest_answers(columns)
        if answers is None and not is_called_ranked:
            return
        advice = f"--prediction {shlex.quote(answers or 'COLUMN')}"
        if are_shares and len(columns) > 1:
            advice += f" --score {shlex.quote(columns[0])} --score-kind confidence"
        raise InputError(
            f"The scores in {listed(columns, 6)} fall along every row, so they are a ranked list and not a "
            f"score for each class. Name the predicted class instead: {advice}"
        )

    def unnamed_class_columns(self, columns: Collection[str]) -> InputError:
        """The refusal of one model's probabilities whose names do not match the classes."""
        found = self._in_file_order(columns)
        scores = self._scores(found)
        spellings = self.speller.spellings(self.survey[self.label].counts or {})
        keys = labels.certain(self.speller.tally(self.survey[self.label].counts or {}))
        if not keys and self.survey[self.label].counts is not None:
            return no_outcomes(self.label)
        keys = labels.in_order(keys)
        shown = [spellings[key][0] for key in keys]
        message = (
            f"{listed(found)} sum to one, so they are one model's probabilities, but their names do not say "
            f"which is for which class of {quoted(self.label)} ({listed(shown, 6)}). "
        )
        actual = np.array([keys.index(key) if key in keys else -1 for key in self._keys(self.label)])
        known = (actual >= 0) & np.isfinite(scores).all(axis=1)
        if len(keys) == len(found) and known.any():
            classes = fit.best_positions(actual[known], scores[known])
            if fit.tells_classes_apart(actual[known], scores[known], classes):
                in_order = [found[at] for at in np.argsort(classes)]
                flags = f"--score {shlex.quote(','.join(in_order))} {classes_flag(shown)}"
                return InputError(f"{message}Going by the values, it is: {flags}")
        return InputError(f"{message}List them with --score A,B and their classes with --classes a,b.")

    def _rising_with_outcome(self, found: Sequence[str]) -> list[str]:
        """The columns that predict the outcome or its positive class, as far as that can be told."""
        keys = self._keys(self.label)
        pair = labels.yes_no(labels.certain(self.speller.tally(dict.fromkeys(keys.tolist(), 1))))
        if pair:
            outcomes = np.where(np.isin(keys, pair), keys == pair[1], np.nan)
        elif self.survey[self.label].numbers.are_scalars:
            outcomes = self.survey.sampled_numbers(self.label)
        else:
            return list(found)
        correlations = [fit.correlation(outcomes, column) for column in self._scores(found).T]
        return [name for name, correlation in zip(found, correlations, strict=True) if correlation > 0]

    def _likeliest_answers(self, scores: Sequence[str]) -> str | None:
        """The column that agrees best with the outcome, without being it."""
        outcomes = self._keys(self.label)
        columns = self.survey.source.columns[-200:]
        others = [name for name in columns if name and name != self.label and name not in scores]
        others = [name for name in others if not names.has(name, names.TRUTH_WORDS)]
        agreement = {name: fit.kappa(outcomes, self._keys(name)) for name in others}
        return max(
            (name for name in others if agreement[name] > 0.2), key=agreement.__getitem__, default=None
        )

    def _in_file_order(self, columns: Collection[str]) -> list[str]:
        """A join does not list each model's own columns, so those keep the order that they came in."""
        places = {name: at for at, name in enumerate(self.survey.source.columns)}
        return sorted(dict.fromkeys(columns), key=lambda name: places.get(name, 0))

    def _scores(self, columns: Sequence[str]) -> Array:
        return np.column_stack([self.survey.sampled_numbers(name) for name in columns])

    def _keys(self, name: str) -> Array:
        texts = as_text(self.survey.source.sample[name]).to_pylist()
        return np.array([self.speller.key(text[:200]) for text in texts])


def several(found: Sequence[str], flag: str, offered: Sequence[str] = ()) -> InputError:
    """The refusal of several possible outputs. If any are `offered`, the example has only those."""
    message = f"A model's output could be any of {listed(found)}. Choose one with {flag}"
    example = " ".join(f"{flag} {shlex.quote(name)}" for name in (offered or found)[:2])
    if len(offered) == 1:
        return InputError(f"{message}. Only one rises with the outcome: {example}")
    return InputError(f"{message}, or compare several: {example}.")


def no_outcomes(label: str) -> InputError:
    """The refusal of an outcome column without a value."""
    return NoOutcomeError(f"Every row's {quoted(label)} is missing, so no rows are left. Check --label.")


def classes_flag(classes: Sequence[str]) -> str:
    """The flag that gives these classes in this order."""
    if any("," in name for name in classes):
        return " ".join(f"--classes={shlex.quote(name)}" for name in classes)
    joiner = "=" if classes[0].startswith("-") else " "
    return f"--classes{joiner}{shlex.quote(','.join(classes))}"
