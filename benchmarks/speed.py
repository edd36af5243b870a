"""Whole-process time and memory, beside the floor and the peers. Run: make benchmark"""

import argparse
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import nbformat

from benchmarks.inputs import WORK, history_folder, join_files, table_file, trec_files
from benchmarks.timing import Command, measure, side_by_side

HERE = Path(__file__).parent
PEERS = {
    "sklearn-evaluation": ["sklearn-evaluation==0.12.2", "six", "mistune<2"],
    "skore": ["skore==0.28.0"],
    "evidently": ["evidently==0.7.23", "pandas<3"],
}
RETRIEVAL_PEERS = {"pytrec-eval": ["pytrec-eval-terrier==0.5.11"], "ranx": ["ranx==0.3.21"]}
PACKAGES = PEERS | RETRIEVAL_PEERS | {"rapidstats": ["rapidstats==0.4.2", "numpy", "pyarrow"]}


def peer(name: str, *arguments: object) -> Command:
    """The command that runs another tool, which is installed on first use."""
    folder = WORK / name
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PACKAGES[name]], check=True)
        (folder / "ready").touch()
    return [folder / "bin/python", HERE / f"peers/run_{name.replace('-', '_')}.py", *arguments]


def floor(predictions: Path) -> Command:
    """The command that runs a minimal report through papermill."""
    cells = [(HERE / "floor.py").read_text("utf-8"), f"write_report({str(predictions)!r}, 'floor.html')"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, WORK / "floor.ipynb")
    return ["papermill", "floor.ipynb", "floor-out.ipynb", "--kernel", "python3", "--language", "python"]


def build(predictions: Path, flags: str = "") -> Command:
    """The command that runs evalreport."""
    return ["evalreport", "build", predictions, *flags.split()]


def joined(rows: int, flags: str = "") -> Command:
    """The command that reviews scores whose outcomes are in another file."""
    scores, outcomes = join_files(rows)
    return [*build(scores, flags), "--outcomes", outcomes, "--id", "key"]


def against_peers(rows: int, peers: Sequence[str]) -> dict[str, Command]:
    """The commands to compare on a binary file of this size, by name."""
    path = table_file("binary", rows)
    ours = {
        "Floor": floor(path),
        "evalreport": build(path),
        "evalreport --no-notebook": build(path, "--no-notebook"),
    }
    usage: dict[str, Command] = {"evalreport --help": ["evalreport", "--help"]} if rows <= 10_000 else {}
    return ours | usage | {name: peer(name, path, "peer.html") for name in peers}


def against_retrieval_peers(queries: int) -> dict[str, Command]:
    """The commands to compare on a TREC run, by name."""
    run, qrels = trec_files(queries)
    ours = {
        f"evalreport {flags}".strip(): [*build(run, flags), "--outcomes", qrels]
        for flags in ("--no-notebook -o numbers.json", "")
    }
    return ours | {name: peer(name, run, qrels) for name in RETRIEVAL_PEERS}


def in_memory(rows: int) -> dict[str, Command]:
    """The commands that time only their work on two arrays, by name."""
    path = table_file("binary", rows)
    return {"rapidstats": peer("rapidstats", path), "evaluate": [sys.executable, HERE / "in_memory.py", path]}


def in_session(rows: int) -> dict[str, Command]:
    """The commands that time only their work on a Parquet file, by name."""
    small, large = (table_file("binary", size, "parquet") for size in (10**5, rows))
    engines = {"Stream": "stream", "Spark": "spark", "MLlib's ROC-AUC": "mllib"}
    script = [sys.executable, HERE / "in_session.py"]
    return {name: [*script, engine, small, large] for name, engine in engines.items()}


def with_history(runs: int) -> Command:
    """The command that gates a small file on the latest of this many runs."""
    gate = "roc_auc not worse than previous by 0.1"
    return [*build(table_file("binary", 10**4)), "--history", history_folder(runs), "--gate", gate]


def tables(groups: Sequence[str], peers: Sequence[str]) -> Iterator[tuple[str, dict[str, Command]]]:
    """Each table's title, and the commands in it."""
    for group, rows in (("small", 10**4), ("medium", 10**6), ("large", 10**7)):
        if group in groups:
            yield f"{rows:,} rows", against_peers(rows, peers)
    if "in-memory" in groups:
        yield "10,000,000 rows in memory", in_memory(10**7)
    if "many" in groups:
        by = " ".join(f"--by c{at}" for at in range(20))
        many = build(table_file("many", 10**5), f"--score p_* {by} -o many.html")
        yield "100,000 rows", {"20 models by 20 slice columns": many}
        print(f"\nThe page is {(WORK / 'many.html').stat().st_size / 1e3:,.0f} kB.")
    if "history" in groups:
        yield "10,000 rows, gated", {f"A history of {runs:,} runs": with_history(runs) for runs in (12, 1200)}
    if "spark" in groups:
        yield "10,000,000 rows, in a running session", in_session(10**7)
        parquet, flags = table_file("binary", 10**7, "parquet"), ("--engine stream", "--engine spark")
        yield "10,000,000 rows, the whole command", {flag: build(parquet, flag) for flag in flags}
    if "retrieval" in groups:
        for command in against_retrieval_peers(10).values():  # ranx compiles on first use
            measure(command)
        yield "7,000 queries of 1,000 results", against_retrieval_peers(7000)
    if "tasks" in groups:
        review = "--score p --score q --by region --by channel --by product --date day --period month"
        yield (
            "1,000,000 rows",
            {
                "Binary": build(table_file("binary", 10**6)),
                "Two models, three slice columns, months": build(table_file("review", 10**6), review),
                "Ten classes": build(table_file("multiclass", 10**6)),
                "Regression": build(table_file("regression", 10**6)),
            },
        )
    if "explore" in groups:
        features = table_file("features", 10**6)
        explore = " ".join(
            [*(f"--explore c{at}" for at in range(12)), *(f"--explore x{at}" for at in range(8))]
        )
        yield (
            "1,000,000 rows, 20 features",
            {
                "No search": build(features, "--score p"),
                "A search that finds nothing": build(features, f"--score p {explore}"),
                "A search that finds a pair": build(features, f"--score q {explore}"),
            },
        )
    if "join" in groups:
        plain = build(table_file("binary", 10**7))
        yield "10,000,000 rows", {"One file": plain, "Joined to shuffled outcomes": joined(10**7)}
    if "stream-join" in groups:
        yield "--engine stream", {"50,000,000 joined rows": joined(5 * 10**7, "--engine stream")}
    if "stream" in groups:
        yield (
            "--engine stream",
            {
                f"{rows:,} rows of {suffix}": build(table_file("binary", rows, suffix), "--engine stream")
                for suffix in ("parquet", "csv")
                for rows in (10**7, 10**8)
            },
        )


def main() -> None:
    """Run the benchmarks and print their tables."""
    groups = ["small", "medium", "large", "in-memory", "many", "history", "spark", "retrieval", "tasks"]
    groups += ["explore", "stream", "join", "stream-join"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    for command in against_peers(1000, given.peers).values():  # fills bytecode and font caches
        measure(command)
    for title, commands in tables(given.only, given.peers):
        side_by_side(title, commands, given.repeats)


if __name__ == "__main__":
    main()
