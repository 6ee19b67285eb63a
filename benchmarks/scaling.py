"""What a large suite relies on: the cache, the budget, and growth with the number of mutants.

    python -m benchmarks.scaling [reruns] [contract] [budget] [growth] [fixture] [application] [package]

Run it in the checkout, on an idle machine. Each line ends with its target, and whether that is met.
`application` is `reruns` on Flask's tutorial, and `package` on all of cachetools. They take longer than the
rest, so they run only if named.
"""

import ast
import random
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.bench import install, measure, measure_run, measure_scan, median, row
from benchmarks.libraries import chosen

EDITS, PLAIN_RUNS = 3, 7
BUDGETS = (1, 5)
MODULES = (2, 20)
FUNCTION = "def scale_{n}(number):\n    return number * {n} + 7 if number > 2 else -number\n\n\n"
TEST = "def test_scale_{n}():\n    assert [scale_{n}(x) for x in (1, 2, 3)] == [-1, -2, 3 * {n} + 7]\n\n\n"
SETUP_SECONDS = 3
SLOW_FIXTURE = f"""
import pytest, time

@pytest.fixture(scope="session", autouse=True)
def slow():
    time.sleep({SETUP_SECONDS})
"""
PEAK_PLUGIN = """\
import resource, sys

def pytest_unconfigure():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"peak {peak // (2**20 if sys.platform == 'darwin' else 2**10)}")
"""


def line(what, cost, figure="", met=None):
    row(what, f"{cost.wall:.2f}", f"{cost.cpu:.2f}", figure, {None: "", True: "met", False: "MISSED"}[met])


def plain(folder, *options):
    return measure(["pytest", "-q", *options], folder)


def with_one_function_edited(text, chance):
    """A statement that does nothing, before the last of a function that is drawn at random."""
    tree = ast.parse(text)
    owners = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    function = chance.choice([f for owner in owners for f in owner.body if isinstance(f, ast.FunctionDef)])
    last, lines = function.body[-1], text.split("\n")
    lines.insert(last.lineno - 1, " " * last.col_offset + "pass")
    return function.name, "\n".join(lines)


def application():
    reruns("flask")


def package():
    reruns(whole=True)


def reruns(project="cachetools", *, whole=False):
    (library,) = chosen([project])
    folder, chance = library.fresh_copy(), random.Random(0)
    options = [f"--xcb-mutate={library.package if whole else library.module}", library.tests]
    one_run = median([plain(folder, library.tests) for _ in range(3)])
    line(f"{library.name}: plain pytest", one_run)
    first, first_likely, report = measure_scan(options, folder)
    line(f"first scan, {len(report['mutants'])} mutants", first)

    def rerun(what, target, most):
        cost, likely, report = measure_scan(options, folder)
        shares = (
            f"{cost.wall / first.wall:.2f} of it, {likely.wall / first_likely.wall:.2f} before confirming"
        )
        line(what, cost, f"{shares}, {report['scans'][0]['cached']} cached ({target})", cost.wall <= most)

    rerun("unchanged", "0.1, or two plain runs", max(first.wall / 10, 2 * one_run.wall))
    module = folder / library.module
    for _ in range(EDITS):
        name, text = with_one_function_edited(module.read_text(), chance)
        module.write_text(text)
        rerun(f"after an edit to {name}", 0.2, first.wall / 5)


def contract():
    with tempfile.TemporaryDirectory() as folder:
        measure(["xcb", "init", "--example"], folder)
        Path(folder, "test_one.py").write_text("def test_one():\n    pass\n")
        line("plain pytest, a contract's first demonstration", first := plain(folder))
        if "3 passed" not in first.output:
            raise SystemExit(first.output)
        pairs = [(plain(folder), plain(folder, "-o", "xcb_collect=false")) for _ in range(PLAIN_RUNS)]
    added = statistics.median(checked.wall - bare.wall for checked, bare in pairs)
    line(
        "with it unchanged", median([checked for checked, _ in pairs]), f"{added:+.2f} s (0.3)", added <= 0.3
    )


def write_project(folder, modules, fixtures=""):
    """Each module has five functions and its own tests, so every mutant is as much work as any other."""
    (folder / "src").mkdir()
    (folder / "conftest.py").write_text(PEAK_PLUGIN + fixtures)
    (folder / "pytest.ini").write_text("[pytest]\npythonpath = src\n")
    for module in range(modules):
        functions, tests = ("".join(text.format(n=n) for n in range(3, 8)) for text in (FUNCTION, TEST))
        (folder / f"src/m{module}.py").write_text(functions)
        (folder / f"test_m{module}.py").write_text(f"from m{module} import *\n\n\n{tests}")


def scan_constructed(modules, *options, fixtures=""):
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), modules, fixtures)
        return measure_run(["--xcb-mutate=src", *options], folder)


def budget():
    for seconds in BUDGETS:
        cost, report = scan_constructed(10 * MODULES[1], f"--xcb-budget={seconds}")
        what = f"a budget of {seconds} s, {report['scans'][0]['judged']} mutants judged"
        line(what, cost, f"{cost.wall - seconds:+.2f} s (2)", cost.wall <= seconds + 2)


def growth():
    (small, few), (large, many) = (scan_constructed(modules) for modules in MODULES)
    line(f"{len(few['mutants'])} mutants", small)
    times, peak = large.wall / small.wall, int(large.output.partition("\npeak ")[2].split()[0])
    figure = f"{times:.1f} times (10), controller {peak} MB (300)"
    line(f"{len(many['mutants'])} mutants", large, figure, times <= 10 and peak < 300)


def fixture():
    """All the time that the fixture adds to both workers is counted as its set-ups."""
    (quick, _), (slow, report) = (scan_constructed(1, fixtures=text) for text in ("", SLOW_FIXTURE))
    mutants = len(report["mutants"])
    each = 2 * (slow.wall - quick.wall) / SETUP_SECONDS / mutants
    line(f"{mutants} mutants, with a session fixture", slow, f"{each:.2f} set-ups for each (2)", each < 2)


def main():
    parts = {
        part.__name__: part for part in (reruns, contract, budget, growth, fixture, application, package)
    }
    if unknown := set(sys.argv[1:]) - parts.keys():
        raise SystemExit(f"Not among {', '.join(parts)}: {', '.join(unknown)}")
    install()
    row("", "Wall s", "CPU s", "Figure (target)", "")
    for name in sys.argv[1:] or list(parts)[:-2]:
        parts[name]()


if __name__ == "__main__":
    main()
