"""Which of two classes is the positive one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.common.wording import named
from evalreport.reading.roles import ModelColumns, Roles
from evalreport.reading.values import labels


@dataclass(frozen=True)
class PositiveClass:
    """The positive class's key and name, and the reason for it unless the user gave it."""

    key: str
    name: str
    reason: str | None = None


def choose_positive(
    roles: Roles,
    model: ModelColumns,
    shown: Mapping[str, str],
    rows: Mapping[str, float],
    earlier: str | None,
) -> PositiveClass:
    """Choose between the classes in `shown`, which gives each key's name. One may have no rows."""
    pair = labels.yes_no(shown)
    both = list(pair or shown)

    def chosen(key: str, reason: str | None = None) -> PositiveClass:
        return PositiveClass(key, shown.get(key, key), reason)

    if given := roles.options.positive:
        key = _find(given, both, roles)
        if key is not None:
            return chosen(key)
        if len(both) == 2 or did_you_mean(given, shown.values(), cutoff=0.8):
            raise InputError(
                f"--positive: {quoted(given)} is not a class of {quoted(roles.label)}, which holds "
                f"{listed(shown.values())}.{did_you_mean(given, shown.values())}"
            )
        return PositiveClass(roles.speller.key(given), given)
    if earlier and (key := _find(earlier, both, roles)):
        return chosen(key, "as in the earlier result")
    if pair:
        return chosen(pair[1], "by convention")
    if len(model.by_class) == 1:
        (key,) = model.by_class
        return chosen(key, f"because {named(model.name)} is named after it")
    if len(both) == 2 and (len(model.scores) == 2 or roles.has_vectors(model)):
        rarer = min(reversed(both), key=lambda key: rows[key])
        reason = "it is the rarer"
        if len(set(rows.values())) == 1:
            reason = "the two are equally common and it sorts last"
        return chosen(rarer, f"because {reason} (--positive overrides this)")
    raise InputError(
        f"{quoted(roles.label)} holds {listed(shown.values())}, and nothing says which is the positive "
        "class. Name it with --positive. If the outcomes are amounts, use --task regression."
    )


def negative_key(keys: Sequence[str], positive: PositiveClass) -> str:
    """The other class, which is given a name if no row has it."""
    others = (key for key in labels.yes_no(keys) or keys if key != positive.key)
    return next(others, f"not {positive.name}")


def _find(text: str, keys: Sequence[str], roles: Roles) -> str | None:
    for key in (roles.speller.key(text), roles.class_names.find(text)):
        if key in keys:
            return key
    return None
