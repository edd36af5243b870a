"""Which of a model's several scores belongs to which class.

An order gives, for each class by its number, the position of its score.
"""

from dataclasses import replace

import numpy as np

from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import named
from evalreport.reading.models.conversion import OutputReader
from evalreport.reading.outcomes.classes import Classes
from evalreport.reading.roles import ModelColumns, Roles, may_be_predicted_class
from evalreport.reading.values import labels

Order = tuple[int, ...]


def order_by_name(classes: Classes, columns: ModelColumns) -> Order:
    """The order of columns that are named after their classes."""
    positions = {classes.numbers[key]: at for at, key in enumerate(columns.by_class)}
    missing = [name for number, name in enumerate(classes.names) if number not in positions]
    if missing:
        raise InputError(
            f"No score column matches the class {listed(missing, 8)}; the score columns are "
            f"{listed(columns.scores, 8)}. "
            "Add it, or list the columns in the labels' sorted order with --score A,B,C."
        )
    return tuple(positions[number] for number in range(len(classes.keys)))


def order_by_position(roles: Roles, classes: Classes, columns: ModelColumns, reader: OutputReader) -> Order:
    """The order of a vector or a list of columns: the classes' sorted order, checked against the values."""
    width = len(columns.in_order) or roles.survey[columns.scores[0]].numbers.width
    if width != len(classes.keys):
        raise InputError(
            f"{quoted(columns.name)} has {width} scores a row, for {len(classes.keys)} classes "
            f"({listed(classes.names, 8)}). "
            f"Give each class a column named after it, and use --score 'prob_{{class}}'."
        )
    spelled = classes.keys if all(map(labels.is_number, classes.keys)) else classes.names
    in_order = labels.in_order(spelled)
    order = tuple(in_order.index(name) for name in spelled)
    if columns.predicted is None and _is_evident(roles, classes, columns):
        return order
    return _checked(roles, columns, replace(reader, order=order))


def note_on(order: Order, classes: Classes, columns: ModelColumns) -> str:
    """Says which class each position was taken for."""
    listing = [classes.names[order.index(at)] for at in range(min(len(order), 8))]
    if len(order) > 8:
        listing.append("...")
    return f"The scores of {named(columns.name)} were matched to classes in this order: {', '.join(listing)}."


def _is_evident(roles: Roles, classes: Classes, columns: ModelColumns) -> bool:
    """Whether the sorted order is the custom for these classes, or the user confirmed it."""
    if all(map(labels.is_number, classes.keys)) or labels.yes_no(classes.keys):
        return True
    # Class numbers beside named classes show that something numbered them, in an order of its own.
    may_be_numbered = not columns.in_order and any(map(may_be_predicted_class, roles.free))
    return bool(roles.options.score) and not may_be_numbered


def _checked(roles: Roles, columns: ModelColumns, reader: OutputReader) -> Order:
    """Each entry should be highest, on average, in the first rows of the class that it stands for."""
    assert reader.read_class is not None
    sample = roles.survey.source.sample
    scores = reader.raw(sample)
    class_of_row = reader.read_class(sample, columns.predicted or roles.label)
    class_of_row = np.where(np.isnan(scores.sum(axis=1)), -1, class_of_row)
    seen = np.unique(class_of_row[class_of_row >= 0])
    if columns.predicted and (len(seen) < 2 or np.mean(scores.argmax(axis=1) == class_of_row) > 0.9):
        return reader.order
    if len(seen) > 1:
        means = np.array([scores[class_of_row == number].mean(axis=0)[seen] for number in seen])
        peaks = seen[means.argmax(axis=0)].tolist()
        if peaks == seen.tolist():
            return reader.order
        every_class = list(range(len(reader.order)))
        if columns.predicted and sorted(peaks) == every_class:  # Spark orders classes by frequency
            return tuple(reader.order[peaks.index(number)] for number in every_class)
    confirm = ""
    if not columns.predicted and not roles.options.score:
        confirm = f" If it is right, confirm it with --score {columns.name}."
    raise InputError(
        f"Nothing says which entry of {quoted(columns.name)} is which class, "
        f"and their sorted order does not fit the values.{confirm} "
        "Otherwise give each class a column named after it, or give class numbers as --label."
    )
