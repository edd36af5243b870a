"""Whole-process time and memory, beside the floor and the peers. Run: make benchmark"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import nbformat
import psutil

from benchmarks.inputs import WORK, join_files, table_file, trec_files

HERE, BIN = Path(__file__).parent, Path(sys.executable).parent
PEERS = {
    "sklearn-evaluation": ["sklearn-evaluation==0.12.2", "six", "mistune<2"],
    "skore": ["skore==0.28.0"],
    "evidently": ["evidently==0.7.23", "pandas<3"],
}
RETRIEVAL_PEERS = {"pytrec-eval": ["pytrec-eval-terrier==0.5.11"], "ranx": ["ranx==0.3.21"]}
ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "EVIDENTLY_DISABLE_TELEMETRY": "1",
    "PLOOMBER_STATS_ENABLED": "false",
    "PLOOMBER_VERSION_CHECK_DISABLED": "true",
    "MPLBACKEND": "agg",
    "PYTHONDONTWRITEBYTECODE": "",
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
}
LONG_RUN = 25  # seconds, beyond which one run is enough
Command = Sequence[object]


@dataclass(frozen=True)
class Cost:
    """The time and memory of one run."""

    seconds: float
    megabytes: float  # the peak of the process and its children together
    cpu_seconds: float  # of them all, which other work on the machine hardly changes


def _usage(process: psutil.Process) -> tuple[int, float]:
    """The peak memory and the processor time of a process and its children."""
    peak = 0
    busy: dict[int, float] = {}
    while process.is_running():
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
            busy |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
        time.sleep(0.1)
    return peak, sum(busy.values())


def measure(command: Command) -> Cost:
    """Run a command once."""
    with (WORK / "log.txt").open("w") as log, ThreadPoolExecutor(1) as pool:
        words, start = list(map(str, command)), time.perf_counter()
        process = subprocess.Popen(words, cwd=WORK, env=os.environ | ENVIRONMENT, stdout=log, stderr=log)
        usage = pool.submit(_usage, psutil.Process(process.pid))
        if process.wait():
            raise SystemExit(f"{' '.join(words)} failed:\n{(WORK / 'log.txt').read_text()[-2000:]}")
        seconds = time.perf_counter() - start
        peak, busy = usage.result()
        return Cost(seconds, peak / 1e6, busy)


def side_by_side(title: str, commands: Mapping[str, Command], repeats: int) -> None:
    """Takes turns, so that a slow spell of the machine hits every command. Ratios are to the first."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            if not costs[name] or costs[name][0].seconds < LONG_RUN:
                costs[name].append(measure(command))
    seconds = {name: median(cost.seconds for cost in runs) for name, runs in costs.items()}
    print(f"\n| {title} | Seconds | Ratio | CPU seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    for name, runs in costs.items():
        ratio, peak = seconds[name] / next(iter(seconds.values())), max(cost.megabytes for cost in runs)
        busy = median(cost.cpu_seconds for cost in runs)
        print(f"| {name} | {seconds[name]:.2f} | {ratio:.2f} | {busy:.1f} | {peak:,.0f} |", flush=True)


def peer(name: str, *arguments: object) -> Command:
    """The command that runs another tool, which is installed on first use."""
    folder = WORK / name
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [folder / "bin/pip", "install", "--quiet", *(PEERS | RETRIEVAL_PEERS)[name]], check=True
        )
        (folder / "ready").touch()
    return [folder / "bin/python", HERE / f"peers/run_{name.replace('-', '_')}.py", *arguments]


def floor(predictions: Path) -> Command:
    """The command that runs a minimal report through papermill."""
    cells = [(HERE / "floor.py").read_text(), f"write_report({str(predictions)!r}, 'floor.html')"]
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


def tables(groups: Sequence[str], peers: Sequence[str]) -> Iterator[tuple[str, dict[str, Command]]]:
    """Each table's title, and the commands in it."""
    for group, rows in (("small", 10**4), ("medium", 10**6), ("large", 10**7)):
        if group in groups:
            yield f"{rows:,} rows", against_peers(rows, peers)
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
    groups = ["small", "medium", "large", "retrieval", "tasks", "explore", "stream", "join", "stream-join"]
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
