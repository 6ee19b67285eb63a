"""The gate on real commits: what it shows, and what it costs beside a plain run of the suite.

Run `python -m benchmarks.gate replay|cost CLONES` in the checkout. CLONES is a folder with a clone
of each project below, under its name. A replay prints each finding with its label from `gate_labels.tsv`;
one that has none is printed with its edits, to be labelled. It keeps its reports in CLONES/reports, and
runs only the commits that have none there.
"""

import csv
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import msgspec

from benchmarks.bench import install, measure, measure_run, pip, row
from pytest_xcb.reporting.findings import explanation, findings_of, sections, worth_listing
from pytest_xcb.reporting.model import Report

# The last ten commits of each main branch that edit a source file, other than its version number.
LIBRARIES = {
    "humanize": "8a47cb4 823ad60 7574e0c c2c410c 976484a 0a06a3d bde649f e7c04f4 92b4117 a47a89e",
    "python-semver": "d8813b6 d959aa7 15aa6a6 37e80d7 8daa571 4815626 7a950aa c5c779a 9b332b0 fda2873",
    "cachetools": "51921a4 af5e688 18e5930 98ec79f 57d2e48 73d1602 2181fad 595e7af c9c942f 330f147",
}
APPLICATIONS = {
    "files-to-prompt": "bbbf5cf b62c447 cfc9fa5 630bbf9 acbe107 fb62524 645cf7a bc05005 8c89fe2 ae06f20",
    "python-dotenv": "bca6644 68ea2d1 fa4e6a9 da0c820 790c5c0 9f3b8b5 3af77d3 16f2bda c715d19 666984d",
    "cookiecutter": "59e7eb1 b63db3a 3f87b49 e86f445 ff0c104 a1f4e6e 6d34bc1 b445123 464c6b5 cd851dd",
}
# Their findings were counted before any arid rule was adjusted on them.
HELD_OUT = {
    "flake8": "567cafc 5fab0d1 628aece 4941a3e 019424b d56d569 9d55ccd f35737a bdcd5c2 06c1503",
    "yamllint": "754ccb9 122853f 9dc506b 22d07ed e3b72f5 e3d54cc 3fda7f9 231841d 1f29d91 16430e9",
    "marshmallow": "0a7d543 4976d83 eeba835 c914b2a 457d9a7 593b7fe 99103a6 c8ce7e8 58fbbcd 6e72beb",
}
# A new function of eight lines, with its tests.
TIMED = {"more-itertools": "504b087"}
OPTIONS = {
    # An edit of a test that runs the whole program can put thousands of mutants in doubt.
    **dict.fromkeys(HELD_OUT, ("--xcb-budget=120",)),
    "humanize": ["--ignore=tests/test_benchmarks.py"],
    # On a busy machine those tests are flaky, and the longest of the others passes the default limit.
    "more-itertools": ["-k", "not TimeLimitedTests", "-oxcb_test_wall_seconds=300"],
}
NEEDED = """pytest-cov pytest-mock babel setuptools>=77 hatchling sh click<8.2
    arrow binaryornot jinja2 python-slugify pyyaml requests rich
    mccabe pycodestyle==2.14.0 pyflakes==3.4.0 pathspec pytz simplejson flit_core<4"""
LABELS = Path(__file__).with_name("gate_labels.tsv")


@contextmanager
def checked_out(clone, commit):
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", clone, scratch], check=True)
        subprocess.run(["git", "checkout", "-q", commit], cwd=scratch, check=True)
        if (
            clone.name == "humanize"
        ):  # Its build writes these ignored files. Tests skip without the translations.
            Path(scratch, "src/humanize/_version.py").write_text('__version__ = "0"\n')
            measure(["pybabel", "compile", "-f", "-D", "humanize", "-d", "src/humanize/locale"], scratch)
        if clone.name in APPLICATIONS | HELD_OUT:  # Their tests start their commands or read their metadata.
            pip("install", "--no-deps", "--no-build-isolation", "--editable", scratch)
        yield Path(scratch)


def gate(folder, name):
    options = ["--xcb-since=HEAD^", "-opythonpath=src tests .", *OPTIONS.get(name, ())]
    cost, report = measure_run(options, folder)
    return cost, msgspec.convert(report, Report)


def replay(clones):
    for projects in (HELD_OUT, APPLICATIONS, LIBRARIES):
        replay_some(clones, projects)


def replay_some(clones, projects):
    with LABELS.open() as file:
        labels = {
            (line["commit"], line["id"]): line["worth_a_test"]
            for line in csv.DictReader(file, delimiter="\t")
        }
    counts = Counter()
    for name, commits in projects.items():
        for commit in commits.split():
            seconds, report = saved_or_run(clones, name, commit)
            (scan,) = report.scans
            codes = " ".join(found.code for found in filter(None, (*scan.findings, scan.diagnostic)))
            row(name, commit, codes or "passes", f"{scan.judged} mutants", f"{seconds:.0f} s CPU")
            listed = worth_listing(findings_of(report.mutants), report.scans)
            for finding in chain(*sections(listed, sys.maxsize).values()):
                label = labels.get((commit, finding.id), "unlabelled")
                counts["advice" if finding.is_advice else "failing", label] += 1
                place = f"{finding.shown.path}:{finding.line}"
                print(f"    {label}: {'advice: ' * finding.is_advice}{place} {finding.title}")
                for line in explanation(finding) if label == "unlabelled" else ():
                    print(f"        {line}")
    for (kind, label), number in sorted(counts.items()):
        row(kind, label, number)


def saved_or_run(clones, name, commit):
    file = clones / "reports" / f"{commit}.json"
    if not file.exists():
        with checked_out(clones / name, commit) as folder:
            cost, report = gate(folder, name)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(msgspec.json.encode((cost.cpu, report)))
    return msgspec.json.decode(file.read_bytes(), type=tuple[float, Report])


def cost(clones):
    row("Project", "Commit", "Mutants", "Plain wall s", "Plain CPU s", "Gate / plain, wall", "CPU")
    for name, commits in TIMED.items():
        for commit in commits.split():
            with checked_out(clones / name, commit) as folder:
                plain = measure(["pytest", "-q", "-opythonpath=src tests .", *OPTIONS.get(name, ())], folder)
                ours, report = gate(folder, name)
            ratios = (f"{ours.wall / plain.wall:.1f}", f"{ours.cpu / plain.cpu:.1f}")
            row(name, commit, report.scans[0].judged, f"{plain.wall:.1f}", f"{plain.cpu:.1f}", *ratios)
            print("\n".join(f"    {found.code}" for found in report.scans[0].findings))


if __name__ == "__main__":
    if "--installed" not in sys.argv:
        install()
        pip("install", *NEEDED.split())
    {"replay": replay, "cost": cost}[sys.argv[1]](Path(sys.argv[2]).resolve())
