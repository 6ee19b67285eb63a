"""What the plugin adds to a pytest run in a project with no contracts.

    python benchmarks/idle.py [--pairs 200] [--python PATH]

It alternates between two new environments: one with the checkout as a wheel, and one with pytest alone.
`-p no:xcb` would be no control, because pytest still reads the list of a blocked plugin's files.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
LIMIT_MS = 20


def install(python: str, folder: Path, requirement: str | Path) -> Path:
    subprocess.run([python, "-m", "venv", folder], check=True)
    pip = [folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--constraint", CHECKOUT / "constraints.txt", requirement], check=True)
    return folder / "bin/pytest"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def milliseconds(pytest: Path, project: Path) -> dict[str, float]:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))}
    wall, cpu = time.perf_counter(), cpu_seconds()
    subprocess.run([pytest], cwd=project, env=env, check=True, stdout=subprocess.DEVNULL)
    return {"wall": 1000 * (time.perf_counter() - wall), "CPU": 1000 * (cpu_seconds() - cpu)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        project.mkdir()
        (project / "test_one.py").write_text("def test_one(): pass\n")
        programs = [
            install(arguments.python, Path(scratch, "ours"), CHECKOUT),
            install(arguments.python, Path(scratch, "bare"), "pytest"),
        ]
        rounds = [[milliseconds(pytest, project) for pytest in programs] for _ in range(arguments.pairs + 1)]
    pairs = rounds[1:]  # The first filled the caches.
    added = {}
    for clock in ("wall", "CPU"):
        added[clock] = statistics.median(ours[clock] - bare[clock] for ours, bare in pairs)
        alone = statistics.median(bare[clock] for _, bare in pairs)
        print(f"{clock}: {added[clock]:+.1f} ms on {alone:.0f} ms (medians of {len(pairs)} pairs)")
    return int(added["CPU"] >= LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
