"""ranx, from a run and its qrels to the six means."""

import sys

from ranx import Qrels, Run, evaluate

run, qrels = Run.from_file(sys.argv[1], kind="trec"), Qrels.from_file(sys.argv[2], kind="trec")
print(evaluate(qrels, run, ["ndcg@10", "precision@10", "recall@10", "hit_rate@10", "map", "mrr"]))
