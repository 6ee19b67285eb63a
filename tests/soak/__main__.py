"""`make soak`: puts the verdicts of scans of seeded projects to plain pytest, until enough are checked."""

import argparse
import itertools
import shlex
import sys
import tempfile
from pathlib import Path

from tests.soak.projects import OPTIONS, generate, wrong_verdicts
from tests.support.network import leave_the_network

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--mutants", type=int, default=5000)
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--python", default=sys.executable, help="one with another version of pytest-xcb")
parser.add_argument("--options", type=shlex.split, default=OPTIONS, help="for each scan")
arguments = parser.parse_args()
leave_the_network()
checked = failures = 0
for seed in itertools.count(arguments.first_seed):
    if checked >= arguments.mutants:
        break
    with tempfile.TemporaryDirectory(prefix="soak-") as folder:
        project = generate(Path(folder).resolve() / "project", seed)
        count, wrong = wrong_verdicts(project, arguments.python, arguments.options)
    checked, failures = checked + count, failures + len(wrong)
    print(
        f"seed {seed} ({', '.join(project.names)}): {failures} wrong in {checked}",
        *wrong,
        sep="\n",
        flush=True,
    )
sys.exit(bool(failures))
