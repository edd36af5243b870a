"""Fitted estimators as a table of predictions. They are known by their methods, so none is imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evalreport.common.errors import InputError, listed, quoted
from evalreport.sources.formats.memory import IN_MEMORY, ArrayLike, MemoryReader, columns_of, is_frame


def predictions_of(models: Mapping[Any, Any], X: Any, y: ArrayLike) -> tuple[MemoryReader, dict[str, Any]]:
    """The columns of X, the outcomes and each model's output, with the options that say which is which."""
    for name, model in models.items():
        if not hasattr(model, "predict"):
            raise InputError(f"The model {quoted(name)} has no method predict. Pass a fitted estimator.")
    if len({repr(getattr(model, "classes_", None)) for model in models.values()}) != 1:
        raise InputError(
            f"The models {listed(models)} predict different things. Fit them on the same classes."
        )
    classes = getattr(next(iter(models.values())), "classes_", None)
    are_tags = classes is not None and np.ndim(y) == 2 and np.shape(y)[1] > 1

    table = MemoryReader(list(columns_of(X)) if is_frame(X) else [], IN_MEMORY)
    label = table.add(str(getattr(y, "name", None) or "y"), np.asarray(y) if np.ndim(y) == 2 else y)
    outputs = {str(name): _output(model, X, are_tags=are_tags) for name, model in models.items()}
    roles: dict[str, Any] = {"label": label, "prediction": [table.add(*output) for output in outputs.items()]}
    if classes is None:
        return table, roles | {"task": "regression"}
    if are_tags:
        scores = {"score": roles.pop("prediction")} if all(map(_gives_chances, models.values())) else {}
        return table, roles | scores | {"task": "multilabel", "classes": list(getattr(y, "columns", ()))}
    if any(np.ndim(output) == 2 for output in outputs.values()):
        roles["classes"] = list(classes)
    return table, roles | (
        {"task": "multiclass"} if len(classes) > 2 else {"task": "binary", "positive": classes[1]}
    )


def _gives_chances(model: Any) -> bool:
    return hasattr(model, "predict_proba")


def _output(model: Any, X: Any, *, are_tags: bool) -> ArrayLike:
    if _gives_chances(model):
        chances = model.predict_proba(X)
        # A forest gives a matrix of two columns for each tag.
        return np.column_stack([tag[:, -1] for tag in chances]) if isinstance(chances, list) else chances
    if hasattr(model, "decision_function") and not are_tags and len(getattr(model, "classes_", ())) == 2:
        margin = model.decision_function(X)
        return np.column_stack([-margin, margin])
    return model.predict(X)
