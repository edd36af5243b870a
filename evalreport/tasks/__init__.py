"""One kind of prediction a folder or module. `shared`, `classification` and `weak_classes` serve several."""

from evalreport.tasks import binary, graded, multiclass, multilabel, regression, retrieval

TASKS = (binary.TASK, multiclass.TASK, regression.TASK, multilabel.TASK, retrieval.TASK, graded.TASK)
