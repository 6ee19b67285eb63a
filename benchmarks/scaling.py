"""How a qualification grows with faults and tests, and with a second worker.

Run `python -m benchmarks.scaling` in the checkout, on an idle machine. The contract is constructed.
"""

import tempfile
from pathlib import Path

from benchmarks.bench import install, measure, measure_run, median, row

FAULTS, TESTS = 20, 50
ROUNDS = 3
PEAK_PLUGIN = """\
import resource, sys

def pytest_terminal_summary(terminalreporter):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    terminalreporter.line(f"peak {peak // (2**20 if sys.platform == 'darwin' else 2**10)}")
"""


def write_project(folder, faults, tests):
    suite = (
        "import pytest\nfrom double import double\n\n\n"
        f"@pytest.mark.parametrize('number', range({tests}))\n"
        "def test_doubles(number):\n    assert double(number) == number + number\n"
    )
    source = "def double(number):\n    return number * 2\n"
    files = {
        "conftest.py": PEAK_PLUGIN,
        "contracts/double/contract.toml": 'sources = ["double.py"]\n',
        "contracts/double/requirements.md": "`double` doubles a number.\n",
        "contracts/double/double.py": source,
        "reference_tests/double/test_double.py": suite,
        "test_candidate.py": suite,
    }
    for number in range(1, faults + 1):
        files[f"faults/double/off-{number}.py"] = source.replace(
            "* 2", f"* 2 + {number} * (number % 10 == 0)"
        )
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    measure(["xcb", "freeze"], folder)


def qualify(faults, tests, jobs):
    with tempfile.TemporaryDirectory() as scratch:
        write_project(Path(scratch), faults, tests)
        cost, report = measure_run(["--xcb-candidate=test_candidate.py", f"--xcb-jobs={jobs}"], scratch)
    if report["summary"][0]["qualified_detections"] != faults:
        raise SystemExit(cost.output)
    peak = next(line.split()[1] for line in cost.output.splitlines() if line.startswith("peak "))
    return cost, int(peak)


def main():
    install()
    row("Faults", "Tests", "Workers", "Wall s", "CPU s", "Controller MB")
    sizes = [(FAULTS, TESTS, 2), (FAULTS, 10 * TESTS, 2), (10 * FAULTS, TESTS, 2), (10 * FAULTS, TESTS, 1)]
    rounds = [[qualify(*size) for size in sizes] for _ in range(ROUNDS)]
    for size, runs in zip(sizes, zip(*rounds, strict=True), strict=True):
        cost = median([cost for cost, _ in runs])
        row(*size, f"{cost.wall:.1f}", f"{cost.cpu:.1f}", max(peak for _, peak in runs))


if __name__ == "__main__":
    main()
