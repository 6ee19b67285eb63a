"""Qualifying a 43-case candidate on encode16, and freezing HumanEvalFix: the fork server against cold mode.

Run `python -m benchmarks.qualify [humanevalfix-python.jsonl]` in the checkout, on an idle machine.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.bench import CHECKOUT, install, measure, measure_run, median, row

REPEATS = 9
CANDIDATE = """\
import pytest

from encode16 import encode16

VALID = [0, 1, 2, 15, 16, 127, 128, 254, 255, 256, 257, 258, 511, 512, 1000, 1024, 4095, 4096, 4660, 9999,
         12345, 16384, 32767, 32768, 32769, 43981, 50000, 65280, 65534, 65535]
INVALID = [-1, -2, -65536, 65536, 65537, 2**32, 0.5, 1.5, 255.25, "1", None, b"1", (1,)]


@pytest.mark.parametrize("value", VALID)
def test_high_byte_first(value):
    assert encode16(value) == bytes([value // 256, value % 256])


@pytest.mark.parametrize("value", INVALID)
def test_anything_else_is_an_error(value):
    with pytest.raises((TypeError, ValueError)):
        encode16(value)
"""


def encode16_project(folder):
    for part in ("contracts", "faults", "reference_tests"):
        shutil.copytree(CHECKOUT / part / "encode16", folder / part / "encode16")
    (folder / "test_candidate.py").write_text(CANDIDATE)


def qualify(folder, mode):
    cost, report = measure_run(["--xcb-candidate=test_candidate.py", f"--xcb-runner={mode}"], folder)
    (attempt,) = report["attempts"]
    if not attempt["qualified"] or attempt["sound_tests"] != 43:
        raise SystemExit(cost.output)
    return cost


def freeze(data, mode):
    with tempfile.TemporaryDirectory() as scratch:
        measure(["xcb", "import", "humanevalfix", data], scratch)
        cost = measure(["xcb", "freeze", "--jobs=2", f"--runner={mode}"], scratch)
        if len(list(Path(scratch).glob("contracts/*/contract.lock"))) != 164:
            raise SystemExit(cost.output)
    return cost


def compare(job, forked, cold):
    forked, cold = median(forked), median(cold)
    times = [f"{cost.wall:.2f} / {cost.cpu:.2f}" for cost in (forked, cold)]
    row(job, *times, f"{cold.wall / forked.wall:.1f} / {cold.cpu / forked.cpu:.1f}")


def main():
    install()
    row("Job", "Fork, wall / CPU s", "Cold, wall / CPU s", "Times faster")
    with tempfile.TemporaryDirectory() as scratch:
        encode16_project(Path(scratch))
        pairs = [(qualify(scratch, "fork"), qualify(scratch, "cold")) for _ in range(REPEATS)]
    compare("Qualify 43 cases on `encode16`", *zip(*pairs, strict=True))
    for data in sys.argv[1:]:
        compare("Freeze HumanEvalFix", *([freeze(Path(data).resolve(), mode)] for mode in ("fork", "cold")))


if __name__ == "__main__":
    main()
