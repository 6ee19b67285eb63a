"""The gate on real commits: what it shows, and what it costs beside a plain run of the suite.

Run `python -m benchmarks.gate replay CLONES` or `python -m benchmarks.gate cost CLONES` in the checkout.
CLONES is a folder with a clone of each project below, under its name. `replay` prints each finding with its
label from `gate_labels.tsv`; one that has none is printed with its edit, to be labelled. The
variable ONLY may list the commits to replay.
"""

import csv
import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import msgspec

from benchmarks.bench import install, measure, measure_run, pip, row
from pytest_xcb.reporting.findings import explanation, findings_of
from pytest_xcb.reporting.model import Report

# The last ten commits of each main branch that edit a source file, other than its version number.
REPLAYED = {
    "humanize": "8a47cb4 823ad60 7574e0c c2c410c 976484a 0a06a3d bde649f e7c04f4 92b4117 a47a89e",
    "python-semver": "d8813b6 d959aa7 15aa6a6 37e80d7 8daa571 4815626 7a950aa c5c779a 9b332b0 fda2873",
    "cachetools": "51921a4 af5e688 18e5930 98ec79f 57d2e48 73d1602 2181fad 595e7af c9c942f 330f147",
}
# A new function of eight lines, with its tests.
TIMED = {"more-itertools": "504b087"}
OPTIONS = {"humanize": ["--ignore=tests/test_benchmarks.py"]}
LABELS = Path(__file__).with_name("gate_labels.tsv")


@contextmanager
def checked_out(clone, commit):
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", clone, scratch], check=True)
        subprocess.run(["git", "checkout", "-q", commit], cwd=scratch, check=True)
        if clone.name == "humanize":  # Its build writes this ignored file.
            Path(scratch, "src/humanize/_version.py").write_text('__version__ = "0"\n')
        yield Path(scratch)


def gate(folder, name, *more):
    options = ["--xcb-since=HEAD^", "-opythonpath=src tests .", *OPTIONS.get(name, ()), *more]
    cost, report = measure_run(options, folder)
    return cost, msgspec.convert(report, Report)


def replay(clones):
    with LABELS.open() as file:
        labels = {
            (line["commit"], line["id"]): line["worth_a_test"]
            for line in csv.DictReader(file, delimiter="\t")
        }
    counts, only = Counter(), os.environ.get("ONLY", "").split()
    for name, commits in REPLAYED.items():
        for commit in (commit for commit in commits.split() if not only or commit in only):
            with checked_out(clones / name, commit) as folder:
                cost, report = gate(folder, name, "--xcb-budget=75")
            (scan,) = report.scans
            codes = " ".join(found.code for found in filter(None, (*scan.findings, scan.diagnostic)))
            row(name, commit, codes or "passes", f"{scan.judged} mutants", f"{cost.cpu:.0f} s CPU")
            for finding in findings_of(report.mutants):
                label = labels.get((commit, finding.id), "unlabelled")
                counts["advice" if finding.is_advice else "failing", label] += 1
                place = f"{finding.shown.path}:{finding.line}"
                print(f"    {label}: {'advice: ' * finding.is_advice}{place} {finding.title}")
                for line in explanation(finding) if label == "unlabelled" else ():
                    print(f"        {line}")
    for (kind, label), number in sorted(counts.items()):
        row(kind, label, number)


def cost(clones):
    row("Project", "Commit", "Mutants", "Plain wall s", "Plain CPU s", "Gate / plain, wall", "CPU")
    for name, commits in TIMED.items():
        for commit in commits.split():
            with checked_out(clones / name, commit) as folder:
                plain = measure(["pytest", "-q", "-opythonpath=src tests ."], folder)
                ours, report = gate(folder, name)
            ratios = (f"{ours.wall / plain.wall:.1f}", f"{ours.cpu / plain.cpu:.1f}")
            row(name, commit, report.scans[0].judged, f"{plain.wall:.1f}", f"{plain.cpu:.1f}", *ratios)
            print("\n".join(f"    {found.code}" for found in report.scans[0].findings))


if __name__ == "__main__":
    if "--installed" not in sys.argv:
        install()
        pip("install", "pytest-cov")
    {"replay": replay, "cost": cost}[sys.argv[1]](Path(sys.argv[2]).resolve())
