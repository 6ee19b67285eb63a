"""A scan's cost per mutant beside its peers': two workers, start-up included, no cache.

Run `python -m benchmarks.scan [PROJECT...]` in the checkout, on an idle machine. moonbuggy needs Python 3.12.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.bench import Cost, install, measure, measure_scan, row
from benchmarks.libraries import chosen

FERMUT_SECONDS = 20
"""It starts a new pytest for each mutant, so it is measured on those that it reaches in this time."""


def ours(project, *options):
    options = [f"--xcb-mutate={project.module}", "--xcb-no-cache", *options]
    cost, likely, report = measure_scan(options, project.fresh_copy())
    return cost, likely, report["mutants"]


def mutmut(project):
    folder = project.fresh_copy()
    with (folder / "pyproject.toml").open("a") as file:
        file.write(
            f'\n[tool.mutmut]\nsource_paths = ["{project.package}"]\nonly_mutate = ["{project.module}"]\n'
        )
        file.write(f'also_copy = ["{project.tests}"]\n')
    cost = measure(["mutmut", "run", "--max-children", "2"], folder)
    measure(["mutmut", "export-cicd-stats"], folder)
    stats = json.loads((folder / "mutants/mutmut-cicd-stats.json").read_text())
    counts = Counter(caught=stats["killed"] + stats["timeout"], missed=stats["survived"])
    counts["unrun"] = stats["no_tests"]
    counts["other"] = stats["total"] - counts.total()
    return cost, counts


def irradiate(project):
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "report.json")
        options = [
            "--workers",
            "2",
            "--tests-dir",
            project.tests,
            "--no-cache",
            "--report",
            "json",
            "-o",
            output,
        ]
        cost = measure(["irradiate", "run", project.module, *options], project.fresh_copy())
        files = json.loads(output.read_text())["files"].values() if output.exists() else ()
    names = {"Killed": "caught", "Timeout": "caught", "Survived": "missed", "NoCoverage": "unrun"}
    return cost, Counter(names.get(m["status"], "other") for file in files for m in file["mutants"])


def fermut(project):
    folder = project.fresh_copy()
    tests = "--tests", project.tests
    first = measure(["fermut", "coverage", "--source", Path(project.package).parent, *tests], folder)
    options = "--jobs", "2", "--no-cache", "--no-history", "--no-ty-filter", "--max-time", str(FERMUT_SECONDS)
    cost = measure(["fermut", "run", project.module, *tests, *options, "--json", "fermut.json"], folder)
    summary = _json(folder / "fermut.json").get("summary", Counter())
    counts = Counter(caught=summary["killed"], missed=summary["survived"], unrun=summary["skipped"])
    counts["other"] = summary["total"] - counts.total()
    return Cost(first.wall + cost.wall, first.cpu + cost.cpu, ""), counts


def moonbuggy(project):
    if sys.version_info < (3, 12):
        return Cost(0, 0, ""), Counter()
    folder = project.fresh_copy()
    options = "--include", Path(project.module).name, f"--pytest-arg={project.tests}", "--flaky-probe", "0"
    cost = measure(["moonbuggy", "--source", project.package, *options, "--jobs", "2", "--no-cache"], folder)
    summary = _json(folder / ".moonbuggy/summary.json")
    theirs = Counter(summary.get("counts"))
    counts = Counter(caught=theirs["killed"] + theirs["killed_by_error"], missed=theirs["survived"])
    counts["unrun"] = theirs["no_coverage"] + theirs["skipped"]
    counts["other"] = summary.get("total", 0) - counts.total()
    return cost, counts


def _json(path):
    return json.loads(path.read_text()) if path.exists() else {}


def tally(mutants):
    def kind(mutant):
        return mutant["outcome"] if mutant["outcome"] in ("caught", "missed") else "other"

    return Counter(map(kind, mutants))


def per_mutant(project, tool, cost, counts):
    """Milliseconds for each mutant that was run. A peer does not run one that no test reaches."""
    run = counts.total() - counts["unrun"]
    if not run:
        row(project.name, tool, "did not run", *[""] * 6)
        return float("inf"), float("inf")
    wall, cpu = cost.wall / run * 1000, cost.cpu / run * 1000
    outcomes = [counts[kind] for kind in ("caught", "missed", "other", "unrun")]
    row(project.name, tool, counts.total(), *outcomes, f"{wall:.1f}", f"{cpu:.1f}")
    return wall, cpu


def main():
    install()
    row("Project", "Tool", "Mutants", "Caught", "Survived", "Inconclusive", "Not run", "Wall ms", "CPU ms")
    for project in chosen(sys.argv[1:]):
        cost, likely, mutants = ours(project, "--xcb-confirm=all")
        wall, cpu = per_mutant(project, "pytest-xcb", likely, tally(mutants))
        per_mutant(project, "with confirmation", cost, tally(mutants))
        peers = [per_mutant(project, t.__name__, *t(project)) for t in (mutmut, irradiate, fermut, moonbuggy)]
        ratios = wall / min(peer[0] for peer in peers), cpu / min(peer[1] for peer in peers)
        row(project.name, "**ours / the fastest peer**", *[""] * 5, *(f"**{r:.2f}**" for r in ratios))


if __name__ == "__main__":
    main()
