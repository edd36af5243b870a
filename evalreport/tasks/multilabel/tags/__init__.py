"""How does each tag fare against its own baseline, and at which threshold would it do best?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.multilabel.tags import answers, findings, measure, section

ANALYSIS = Analysis(
    name="tags",
    ask=measure.ask,
    checks=(findings.weak_tags, findings.never_given, findings.rare_tags),
    answers=answers.answers,
    section=section.build,
    caveats={"weak_tag": "not every tag is served"},
)
