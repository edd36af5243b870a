"""Fitted estimators as a table of predictions. They are known by their methods, so none is imported."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from evalreport.common.errors import InputError, listed, quoted
from evalreport.sources.formats.memory import ArrayLike, MemoryReader, is_frame


def predictions_of(models: Mapping[Any, Any], X: Any, y: ArrayLike) -> tuple[MemoryReader, dict[str, Any]]:
    """The columns of X, the outcomes and each model's output, with the options that say which is which."""
    for name, model in models.items():
        if not hasattr(model, "predict"):
            raise InputError(f"The model {quoted(name)} has no method predict. Pass a fitted estimator.")
        if hasattr(model, "fit_predict") and not hasattr(model, "classes_"):
            raise InputError(
                f"The model {quoted(name)} finds outliers or clusters, and knows no outcome. "
                "Pass its scores to evaluate, with low_is_positive=True if a low one marks an outlier."
            )
    if len({repr(getattr(model, "classes_", None)) for model in models.values()}) != 1:
        raise InputError(
            f"The models {listed(models)} predict different things. Fit them on the same classes."
        )
    classes, y = getattr(next(iter(models.values())), "classes_", None), _dense(y)
    are_tags = classes is not None and np.ndim(y) == 2 and np.shape(y)[1] > 1

    table = MemoryReader.of(X) if is_frame(X) else MemoryReader([])
    label = table.add(str(getattr(y, "name", None) or "y"), np.asarray(y) if np.ndim(y) == 2 else y)
    outputs = {str(name): _output(model, X, are_tags=are_tags) for name, model in models.items()}
    roles: dict[str, Any] = {"label": label, "prediction": [table.add(*output) for output in outputs.items()]}
    if classes is None:
        return table, roles | {"task": "regression"}
    if are_tags:
        scores = {"score": roles.pop("prediction")} if all(map(_gives_chances, models.values())) else {}
        return table, roles | scores | {"task": "multilabel", "classes": list(getattr(y, "columns", ()))}
    if len(classes) < 2:
        raise InputError(f"The model knows only the class {listed(classes)}. Fit it on rows of every class.")
    if any(np.ndim(output) == 2 for output in outputs.values()):
        roles["classes"] = list(classes)
    if len(classes) > 2:
        return table, roles | {"task": "multiclass"}
    return table, roles | {"task": "binary", "positive": classes[1]}


def own_threshold(models: Mapping[Any, Any]) -> dict[str, float]:
    """The option that makes the report flag the rows that the models predict, if one threshold does that."""
    threshold, *others = set(map(_threshold_of, models.values()))
    return {} if others or threshold is None else {"threshold": threshold}


def _threshold_of(model: Any) -> float | None:
    """A tuned threshold, or 0 for a margin. None for the usual one."""
    if _gives_chances(model) and getattr(model, "response_method", "") == "decision_function":
        return None  # it is tuned on another scale than the one that is reviewed
    tuned = getattr(model, "best_threshold_", getattr(model, "threshold", None))
    if isinstance(tuned, Real):
        return float(tuned)
    return 0.0 if hasattr(model, "decision_function") and not _gives_chances(model) else None


def _dense(matrix: Any) -> Any:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def _gives_chances(model: Any) -> bool:
    return hasattr(model, "predict_proba")


def _output(model: Any, X: Any, *, are_tags: bool) -> ArrayLike:
    if _gives_chances(model):
        chances = model.predict_proba(X)
        if not isinstance(chances, list):
            return chances
        # A forest gives a matrix for each tag, with one column alone if it never saw both values.
        tags = zip(chances, model.classes_, strict=True)
        return np.column_stack([tag[:, -1] * bool(values[-1]) for tag, values in tags])
    if hasattr(model, "decision_function") and not are_tags and len(getattr(model, "classes_", ())) == 2:
        margin = model.decision_function(X)
        return np.column_stack([-margin, margin])
    return _dense(model.predict(X))
