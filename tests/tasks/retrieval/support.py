from pathlib import Path

import numpy as np
import pytrec_eval

ONE_SYSTEM = {"query": "query", "id": "doc", "label": "relevance", "score": "good"}


def write_trec(results, judgements, score="good", run="run.txt"):
    lines = (f"{q} Q0 {doc} 0 {s} mine\n" for q, doc, s in results[["query", "doc", score]].to_numpy())
    Path(run).write_text("".join(lines), encoding="utf-8")
    lines = (
        f"{q} 0 {doc} {grade}\n" for q, doc, grade in judgements[["query", "doc", "relevance"]].to_numpy()
    )
    Path("qrels.txt").write_text("".join(lines), encoding="utf-8")


def trec_eval(run="run.txt", cutoffs=(10,)):
    """Each judged query's scores, with 0 for one without results, as under `trec_eval -c`."""
    names = {"map": "map", "mrr": "recip_rank"}
    for k in cutoffs:
        theirs = {"ndcg": "ndcg_cut", "precision": "P", "recall": "recall", "success": "success"}
        names |= {f"{key}_at_{k}": f"{name}_{k}" for key, name in theirs.items()}
    qrels = pytrec_eval.parse_qrel(Path("qrels.txt").read_text(encoding="utf-8").splitlines())
    results = pytrec_eval.parse_run(Path(run).read_text(encoding="utf-8").splitlines())
    scores = pytrec_eval.RelevanceEvaluator(qrels, set(names.values())).evaluate(results)
    found = {
        key: np.array([scores[query][name] if query in scores else 0 for query in sorted(qrels)])
        for key, name in names.items()
    }
    return found | {f"mrr_at_{k}": found["mrr"] * found[f"success_at_{k}"] for k in cutoffs}
