"""Speed must not change a verdict: a scan against cold mode, and against plain pytest on a patched copy.

Run `python -m benchmarks.agreement [--cold N] [--plain N] [PROJECT...]` in the checkout.
It exits 1 on a disagreement.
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
from benchmarks.libraries import chosen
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
            return "inconclusive"
    return PLAIN_OUTCOMES.get(done.returncode, "inconclusive")


def agrees(mutant, plain):
    """A mutant that fails one test and breaks the import of another is caught, and plain pytest fails."""
    return mutant["reason"] == "timed out" or (mutant["outcome"] == "missed") == (plain == "missed")


def sampled(mutants, size):
    return random.Random(0).sample(mutants, min(size, len(mutants)))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--cold", type=int, help="mutants for cold mode (default: all)")
    parser.add_argument("--plain", type=int, default=50, help="mutants for plain pytest (default: 50)")
    parser.add_argument("projects", nargs="*")
    arguments = parser.parse_args()
    install()
    row("Project", "In cold mode", "Differ", "With plain pytest", "Differ")
    differing = []
    for project in chosen(arguments.projects):
        mutants = ours(project)[-1]
        sample = sampled(mutants, arguments.plain)
        ids = [f"--xcb-mutant={m['id']}" for m in sampled(mutants, arguments.cold)] if arguments.cold else []
        cold = ours(project, "--xcb-runner=cold", *ids)[-1]
        outcomes = {mutant["id"]: mutant["outcome"] for mutant in mutants}
        with ThreadPoolExecutor(2) as threads:
            plain = list(threads.map(partial(plain_pytest, project, project.fresh_copy()), sample))
        from_cold = [m["id"] for m in cold if m["outcome"] != outcomes[m["id"]]]
        from_plain = [m["id"] for m, outcome in zip(sample, plain, strict=True) if not agrees(m, outcome)]
        row(project.name, len(cold), len(from_cold), len(sample), len(from_plain))
        differing += from_cold + from_plain
    if differing:
        raise SystemExit("\n".join(differing))


if __name__ == "__main__":
    main()
