"""What the slices add up to, for the first screen and the section's lead."""

from collections.abc import Iterator

from evalreport.common.wording import counted
from evalreport.core.page import Page
from evalreport.core.subgroup_tables import WHAT_A_COMPARISON_NEEDS
from evalreport.result import Answer, ModelResult

QUESTION = "Is it weak anywhere?"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Is it weak anywhere?"""
    weak = sum(piece.weak for piece in model.slices)
    tested = f"{counted(_tested(model), 'slice')} that could be tested"
    if weak:
        yield Answer(QUESTION, "Yes", "bad", f"Clearly weak in {weak} of {tested}")
    elif _tested(model) > 1:
        yield Answer(QUESTION, "None found", "good", f"No clear weakness in {tested}")
    else:
        yield Answer(QUESTION, "Cannot tell yet", "unknown", "No slices could be compared")


def lead(page: Page, model: ModelResult) -> str:
    """The same conclusion as a sentence."""
    if finding := page.finding("weak_slice", model):
        return page.about(model, finding.text)
    if _tested(model) > 1:
        return page.about(model, "No slice is clearly weaker than the rest.")
    return page.about(model, f"No slices could be compared. {WHAT_A_COMPARISON_NEEDS}")


def _tested(model: ModelResult) -> int:
    return sum(piece.tested for piece in model.slices)
