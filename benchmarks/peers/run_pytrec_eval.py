"""trec_eval's own code, from a run and its qrels to the six means."""

import sys
from pathlib import Path
from statistics import fmean

import pytrec_eval

MEASURES = ("ndcg_cut_10", "P_10", "recall_10", "success_10", "map", "recip_rank")

with (
    Path(sys.argv[1]).open(encoding="utf-8") as run_file,
    Path(sys.argv[2]).open(encoding="utf-8") as qrels_file,
):
    run, qrels = pytrec_eval.parse_run(run_file), pytrec_eval.parse_qrel(qrels_file)
by_query = pytrec_eval.RelevanceEvaluator(qrels, MEASURES).evaluate(run)
print({name: fmean(scores[name] for scores in by_query.values()) for name in MEASURES})
