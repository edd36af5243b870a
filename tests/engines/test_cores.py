"""However many cores do the work, the result is the same to the last bit."""

import multiprocessing
import os
import pickle
import sys
from pathlib import Path

import psutil
import pytest

from evalreport import engines, evaluate
from evalreport.review.registry import TASKS, analyses_of
from evalreport.stats import merging
from tests.support import EVERY_TASK, KINDS, binary, run


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_the_number_of_threads_changes_no_figure(engine, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    binary(300_000).to_csv("p.csv", index=False)
    results = []
    for workers in (1, 7):
        monkeypatch.setattr(merging, "WORKERS", workers)
        results.append(
            evaluate("p.csv", score=["p", "other"], by="region", weight="w", engine=engine).to_dict()
        )
    assert results[0] == results[1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", EVERY_TASK | KINDS)
def test_slices_and_periods_that_other_processes_measure_have_the_same_figures(kind, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    monkeypatch.setattr(merging, "WORKERS", 3)
    make, options = (EVERY_TASK | KINDS)[kind]
    options = options | {"by": "region", "date": "day", "period": "month"}
    here = evaluate(make(), **options).to_dict()

    sent = []
    monkeypatch.setattr(engines, "SCORINGS_WORTH_A_PROCESS", 2)
    monkeypatch.setattr(engines, "in_processes", lambda *work: sent.append(1) or merging.in_processes(*work))
    assert evaluate(make(), **options).to_dict() == here
    assert sent


def test_every_probe_is_found_again_after_a_trip_to_another_process():
    probes = {probe for task in TASKS for analysis in analyses_of(task) for probe in analysis.probes}
    assert len({pickle.loads(pickle.dumps(probe.ask)) for probe in probes}) == len(probes) > 0


@pytest.mark.slow
def test_work_goes_to_other_processes_which_end_with_it(monkeypatch):
    monkeypatch.setattr(merging, "WORKERS", 2)
    found = list(merging.in_processes(lambda item: (item, os.getpid()), range(20)))
    assert [item for item, _ in found] == list(range(20))
    assert not any(psutil.pid_exists(pid) for _, pid in found)


def _end_with_the_number_of_results():
    sys.exit(len(list(merging.in_processes(abs, range(7)))))


@pytest.mark.slow
def test_a_daemon_does_the_work_itself():
    daemon = multiprocessing.get_context("spawn").Process(target=_end_with_the_number_of_results, daemon=True)
    daemon.start()
    daemon.join()
    assert daemon.exitcode == 7


@pytest.mark.slow
def test_the_processes_run_neither_the_users_script_nor_a_module_in_the_working_folder():
    Path("random.py").write_text("open('random was run', 'w')", "utf-8")
    Path("code").mkdir()
    script = [
        "from evalreport.stats import merging",
        "merging.WORKERS = 2",
        "print(sum(merging.in_processes(abs, [-1, -2])))",
    ]
    Path("code/script.py").write_text("\n".join(script), "utf-8")
    assert run(sys.executable, "code/script.py").stdout.split() == ["3"]
    assert not Path("random was run").exists()
