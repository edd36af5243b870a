"""The benchmark's files, written once and in pieces, so that any size fits in memory."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet
from numpy.random import Generator

from benchmarks.simulated import Columns
from evalreport import evaluate

WORK = Path(__file__).parent / ".work"
PIECE = 1_000_000


def _binary(rng: Generator, rows: int) -> Columns:
    p = 1 / (1 + np.exp(-rng.normal(-2.2, 1.2, rows)))
    return {"y": (rng.random(rows) < p).astype(np.int8), "p": p.round(9)}


def _review(rng: Generator, rows: int) -> Columns:
    columns = _binary(rng, rows)
    sizes = {"region": 5, "channel": 10, "product": 20}
    slices = {
        name: np.char.add(name[0], rng.integers(0, size, rows).astype(str)) for name, size in sizes.items()
    }
    challenger = (columns["p"] ** rng.lognormal(0, 0.1, rows)).round(9)
    return (
        columns | slices | {"q": challenger, "day": np.datetime64("2024-01-01") + rng.integers(0, 366, rows)}
    )


def _features(rng: Generator, rows: int) -> Columns:
    """Twelve columns of 3 to 14 values and eight of numbers. `q` is `p` with a fault in one pair."""
    columns = _binary(rng, rows)
    columns |= {f"c{at}": np.char.add("v", rng.integers(0, 3 + at, rows).astype(str)) for at in range(12)}
    columns |= {f"x{at}": rng.lognormal(3, 1, rows).round(2) for at in range(8)}
    is_faulty = (columns["c1"] == "v0") & (columns["c3"] == "v1")
    return columns | {"q": np.where(is_faulty, columns["p"] / 2, columns["p"])}


def _many(rng: Generator, rows: int) -> Columns:
    """Twenty models, each noisier than the last, and twenty columns of 3 to 22 values."""
    y, p = _binary(rng, rows).values()
    scores = {f"p_m{at}": (p ** rng.lognormal(0, 0.02 * at, rows)).round(6) for at in range(20)}
    slices = {f"c{at}": np.char.add("v", rng.integers(0, 3 + at, rows).astype(str)) for at in range(20)}
    return {"y": y} | scores | slices


def _multiclass(rng: Generator, rows: int) -> Columns:
    odds = np.exp(rng.normal(0, 2, (rows, 10)))
    chances = odds / odds.sum(axis=1, keepdims=True)
    y = (chances.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)
    return {"y": y} | {f"p_{k}": chances[:, k].round(9) for k in range(10)}


def _regression(rng: Generator, rows: int) -> Columns:
    mean = rng.normal(100, 20, rows)
    return {"y": (mean + rng.normal(0, 8, rows)).round(6), "pred": mean.round(6)}


KINDS: dict[str, Callable[[Generator, int], Columns]] = {
    "binary": _binary,
    "review": _review,
    "features": _features,
    "many": _many,
    "multiclass": _multiclass,
    "regression": _regression,
}


def _scores_and_outcomes(rows: int, *, are_outcomes: bool) -> Iterator[pa.Table]:
    """Ids of text with leading zeros. The outcomes list the same ids in a random order."""
    columns = _binary(np.random.default_rng(0), rows)
    order = np.random.default_rng(1).permutation(rows) if are_outcomes else np.arange(rows)
    name = "y" if are_outcomes else "p"
    for start in range(0, rows, PIECE):
        ids = order[start : start + PIECE]
        keys = pyarrow.compute.utf8_lpad(pa.array(ids).cast(pa.string()), 10, "0")
        yield pa.table({"key": keys, name: columns[name][ids]})


def join_files(rows: int) -> tuple[Path, Path]:
    """The paths of a table of scores and of its outcomes, which are written on first use."""
    scores = _written(WORK / f"scores-{rows}.csv", _scores_and_outcomes(rows, are_outcomes=False))
    return scores, _written(WORK / f"outcomes-{rows}.csv", _scores_and_outcomes(rows, are_outcomes=True))


def table_file(kind: str, rows: int, suffix: str = "csv") -> Path:
    """The path of a generated table, which is written on first use."""
    path, rng = WORK / f"{kind}-{rows}.{suffix}", np.random.default_rng(0)
    pieces = (pa.table(KINDS[kind](rng, min(PIECE, rows - start))) for start in range(0, rows, PIECE))
    return _written(path, pieces)


def history_folder(runs: int) -> Path:
    """A history of passed runs on 2,000 rows each, which is written on first use."""
    folder, draft, rng = WORK / f"history-{runs}", WORK / "history.draft", np.random.default_rng(0)
    if folder.exists():
        return folder
    draft.mkdir(exist_ok=True)
    for number in range(1, runs + 1):
        # Numbered here, since each run with --history would read all the earlier ones.
        stored = evaluate(_binary(rng, 2000), gate="roc_auc > 0.6").to_dict()
        stored["run"]["sequence"] = number
        (draft / f"{stored['run']['id']}.json").write_text(json.dumps(stored, indent=1))
    return draft.rename(folder)


def _written(path: Path, pieces: Iterator[pa.Table]) -> Path:
    if not path.exists():
        suffix = path.suffix[1:]
        first, draft = next(pieces), path.with_suffix(".draft")
        bare = {"write_options": pyarrow.csv.WriteOptions(quoting_style="none")} if suffix == "csv" else {}
        open_writer = pyarrow.csv.CSVWriter if suffix == "csv" else pyarrow.parquet.ParquetWriter
        with open_writer(draft, first.schema, **bare) as writer:
            writer.write_table(first)
            for piece in pieces:
                writer.write_table(piece)
        draft.replace(path)
    return path


def trec_files(queries: int, results: int = 1000, judged: int = 50) -> tuple[Path, Path]:
    """A run and its qrels. The judged items lie all down each list, and a tenth of them are not in it."""
    run, qrels = WORK / f"run-{queries}.txt", WORK / f"qrels-{queries}.txt"
    if qrels.exists():
        return run, qrels
    rng, judgements = np.random.default_rng(0), []
    with run.open("w", encoding="utf-8") as file:
        for query in range(queries):
            items = rng.choice(9_000_000, results + results // 10, replace=False)
            scores = np.sort(rng.normal(10, 2, results))[::-1].tolist()
            ranked = enumerate(zip(items.tolist(), scores, strict=False), 1)
            file.writelines(
                f"{query} Q0 D{item} {rank} {score:.6f} system\n" for rank, (item, score) in ranked
            )
            places = np.union1d(rng.choice(20, 5), rng.choice(len(items), judged - 5))
            grades = rng.binomial(3, 0.08 + 0.4 * (places < 20))
            judgements += [
                f"{query} 0 D{items[at]} {grade}\n" for at, grade in zip(places, grades, strict=True)
            ]
    qrels.write_text("".join(judgements), "utf-8")
    return run, qrels
