"""Runs pytest with these arguments, then prints the wall and CPU seconds spent on confirming survivors."""

import sys
import time
from contextlib import suppress

import psutil
import pytest

from pytest_xcb.scan.judging import Judging

spent = [0.0, 0.0]
phase = Judging._try


def clocks():
    cpu = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            cpu += sum(process.cpu_times()[:4])
    return time.perf_counter(), cpu


def timed_phase(*arguments, confirm=False):
    before = clocks()
    drawn = phase(*arguments, confirm=confirm)
    for clock, (start, end) in enumerate(zip(before, clocks(), strict=True)):
        spent[clock] += (end - start) * confirm
    return drawn


Judging._try = timed_phase
status = pytest.main(sys.argv[1:])
print(*spent)
sys.exit(status)
