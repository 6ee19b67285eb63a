"""Time and peak memory of `xcb report` for 1,000 and 10,000 attempts, and the time to write a run's reports.

Run `python -m benchmarks.aggregate` in the checkout. The attempts are constructed: no test and no model runs.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pytest_xcb.reporting.document import assemble, build_report
from pytest_xcb.reporting.files import write_reports
from tests.support.records import BASELINE, CODEX, Story, mutant, run_of, scan

CONTRACTS = 164
CAUGHT = {f"fault-{fault}": [f"test_m.py::test_case[{case}]" for case in range(4)] for fault in range(6)}
REPEATS = 3


def write_runs(folder, attempts, per_run):
    rng = random.Random(0)
    stories = [
        Story(arm=arm, catches=c) for arm in (CODEX, BASELINE) for c in (CAUGHT, {**CAUGHT, "fault-0": []})
    ]
    model = build_report(run_of(*stories))
    for start in range(0, attempts, per_run):
        entries = [
            replace(rng.choice(model.attempts), id=f"attempt-{n}", contract=f"contract-{n % CONTRACTS}")
            for n in range(start, start + per_run)
        ]
        report = assemble([replace(model.runs[0], id=f"run-{start}")], entries, (), (), ())
        (folder / str(start)).mkdir()
        (folder / str(start) / "report.json").write_bytes(msgspec.json.format(msgspec.json.encode(report)))


def measure_command(folder):
    """Wall seconds, CPU seconds and peak MiB of the whole command, start-up included."""
    began = time.perf_counter()
    argv = [sys.executable, "-m", "pytest_xcb", "report", "--json", *os.listdir(folder)]
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    mebibyte = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / mebibyte


def measure_writing(folder, run):
    began = time.process_time()
    write_reports(folder, run)
    return time.process_time() - began


def main():
    print(f"Best of {REPEATS}.\n\nattempts    runs  wall s   CPU s  peak MiB")
    for per_run in (100, 1):
        for attempts in (1_000, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                write_runs(Path(folder), attempts, per_run)
                wall, cpu, memory = min(measure_command(folder) for _ in range(REPEATS))
            print(f"{attempts:8,} {attempts // per_run:7,} {wall:7.2f} {cpu:7.2f} {memory:9.0f}")
    runs = {"one attempt": run_of(Story(arm=CODEX, catches=CAUGHT))}
    for size in (200, 2_000):
        mutants = [mutant(n, "caught" if n % 5 else "missed", test=f"t.py::t{n // 9}") for n in range(size)]
        runs[f"{size:,} mutants"] = run_of(others=scan(mutants))
    print("\nwriting all reports  CPU ms")
    with tempfile.TemporaryDirectory() as folder:
        for name, run in runs.items():
            print(f"{name:19} {1000 * min(measure_writing(Path(folder), run) for _ in range(REPEATS)):7.1f}")


if __name__ == "__main__":
    main()
