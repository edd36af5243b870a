"""The time and memory of commands, each as a whole process."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from benchmarks.inputs import WORK

BIN = Path(sys.executable).parent
ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "EVIDENTLY_DISABLE_TELEMETRY": "1",
    "PLOOMBER_STATS_ENABLED": "false",
    "PLOOMBER_VERSION_CHECK_DISABLED": "true",
    "MPLBACKEND": "agg",
    "PYSPARK_SUBMIT_ARGS": "--master local[2] pyspark-shell",
    "SPARK_LOCAL_IP": "127.0.0.1",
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
    """Run a command once. One that times only a part of its work prints what that cost."""
    with (WORK / "log.txt").open("w", encoding="utf-8") as log, ThreadPoolExecutor(1) as pool:
        words, start = list(map(str, command)), time.perf_counter()
        process = subprocess.Popen(words, cwd=WORK, env=os.environ | ENVIRONMENT, stdout=log, stderr=log)
        usage = pool.submit(_usage, psutil.Process(process.pid))
        if process.wait():
            raise SystemExit(f"{' '.join(words)} failed:\n{(WORK / 'log.txt').read_text('utf-8')[-2000:]}")
        seconds = time.perf_counter() - start
        peak, busy = usage.result()
    if own := re.search(r"Timed: (\S+) s, (\S+) s of CPU", (WORK / "log.txt").read_text("utf-8")):
        seconds, busy = map(float, own.groups())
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
