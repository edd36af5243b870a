"""One kind of prediction a folder. `classification/` holds what the two with classes share."""

from evalreport.tasks import binary, multiclass, regression

TASKS = (binary.TASK, multiclass.TASK, regression.TASK)
