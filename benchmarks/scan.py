"""A scan's cost per mutant beside mutmut's and irradiate's: two workers, start-up included, no cache.

Run `python -m benchmarks.scan [--apart] [PROJECT...]` in the checkout, on an idle machine.
`--apart` also scans the mutants that run at import, and the others, on their own.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.bench import install, measure, measure_run, median, row
from benchmarks.libraries import chosen

PEERS = ("mutmut", "irradiate")
PARTS = ((True, "those at import alone"), (False, "the others alone"))


def ours(project, *options):
    cost, report = measure_run(
        [f"--xcb-mutate={project.module}", "--xcb-no-cache", *options], project.fresh_copy()
    )
    return cost, report["mutants"]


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
    for project in chosen([word for word in sys.argv[1:] if word != "--apart"]):
        rounds = [[tool(project) for tool in (ours, mutmut, irradiate)] for _ in range(project.rounds)]
        (cost, mutants), *theirs = (
            (median([cost for cost, _ in runs]), runs[0][1]) for runs in zip(*rounds, strict=True)
        )
        wall, cpu = per_mutant(project, "pytest-xcb", cost, tally(mutants))
        peers = [per_mutant(project, name, *run) for name, run in zip(PEERS, theirs, strict=True)]
        ratios = wall / min(peer[0] for peer in peers), cpu / min(peer[1] for peer in peers)
        row(project.name, "**ours / the faster peer**", *[""] * 5, *(f"**{ratio:.2f}**" for ratio in ratios))
        for at_import, label in PARTS if "--apart" in sys.argv else ():
            if ids := [f"--xcb-mutant={m['id']}" for m in mutants if m["at_import"] == at_import]:
                cost, part = ours(project, *ids)
                per_mutant(project, label, cost, tally(part))


if __name__ == "__main__":
    main()
