"""How good are the first k results, and how much of that is known?"""

from evalreport.core.analysis import Analysis
from evalreport.tasks.retrieval.cutoffs import answers, findings, measure, section

ANALYSIS = Analysis(
    name="cutoffs",
    ask=measure.ask,
    probes=(measure.DEPTHS,),
    checks=(findings.unanswered, findings.unjudged, findings.tied, findings.short_lists),
    conclude=measure.with_queries,
    answers=answers.answers,
    section=section.build,
    caveats={"unjudged_results": "many results were never judged"},
)
