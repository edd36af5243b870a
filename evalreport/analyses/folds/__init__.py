"""How much does a cross-validated score vary from fold to fold? The folds are the slices of one column."""

from evalreport.analyses.folds import section
from evalreport.core.analysis import Analysis

ANALYSIS = Analysis(
    name="folds",
    applies=lambda result: section.fold_column(result) is not None,
    answers=section.answers,
    section=section.build,
)
