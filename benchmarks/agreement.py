"""Speed must not change a verdict: a scan against cold mode, and against plain pytest on a patched copy.

Run `python -m benchmarks.agreement [--plain N] [PROJECT...]` in the checkout. It exits 1 on a disagreement.
Cold mode judges every mutant, and plain pytest a seeded sample.
"""

import argparse
import random
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.bench import BIN, environment, install, row
from benchmarks.projects import chosen
from benchmarks.scan import ours

PLAIN_OUTCOMES = {0: "missed", 1: "caught"}
HANG_SECONDS = 30


def plain_pytest(project, folder, mutant):
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(
            shutil.copytree(folder, Path(scratch, "copy"), ignore=shutil.ignore_patterns("__pycache__"))
        )
        subprocess.run(["git", "apply"], cwd=copy, input=mutant["patch"].encode(), check=True)
        env = environment() | {"PYTHONPATH": str((copy / project.package).parent)}
        argv = [BIN / "pytest", "-q", "-p", "no:xcb", "--tb=no"]
        try:
            done = subprocess.run(argv, cwd=copy, env=env, capture_output=True, timeout=HANG_SECONDS)
        except subprocess.TimeoutExpired:
            return "caught"
    return PLAIN_OUTCOMES.get(done.returncode, "inconclusive")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--plain", type=int, default=50, help="the sample's size (default: 50)")
    parser.add_argument("projects", nargs="*")
    arguments = parser.parse_args()
    install()
    row("Project", "Mutants", "Differ from cold mode", "Sample", "Differ from plain pytest")
    differing = []
    for project in chosen(arguments.projects):
        mutants = ours(project)[1]
        sample = random.Random(0).sample(mutants, min(arguments.plain, len(mutants)))
        cold = ours(project, "--xcb-runner=cold")[1]
        cold_outcomes = {mutant["id"]: mutant["outcome"] for mutant in cold}
        with ThreadPoolExecutor(2) as threads:
            plain = list(threads.map(partial(plain_pytest, project, project.fresh_copy()), sample))
        from_cold = [m["id"] for m in mutants if m["outcome"] != cold_outcomes[m["id"]]]
        from_plain = [m["id"] for m, outcome in zip(sample, plain, strict=True) if m["outcome"] != outcome]
        row(project.name, len(mutants), len(from_cold), len(sample), len(from_plain))
        differing += from_cold + from_plain
    if differing:
        raise SystemExit("\n".join(differing))


if __name__ == "__main__":
    main()
