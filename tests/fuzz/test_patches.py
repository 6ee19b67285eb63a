"""A damaged patch gives a diagnostic or a fault, never a traceback."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_xcb import limits
from pytest_xcb.authoring.origin import Sampling, sampling_of, stamp
from pytest_xcb.authoring.rebase import blocks_of, carry
from pytest_xcb.contracts.faults import read_fault
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.source.patches import parse_patch, unified_diff
from pytest_xcb.source.text import decode_text
from tests.support.contracts import SOURCE, patch, refused
from tests.support.fuzzing import damaged_bytes, fuzzed

PATH = "faults/fees/f.patch"
SOURCES = {"fees.py": SOURCE, "é.py": "".join(f"x = {n % 9}\n" for n in range(30)) + "end = 1"}
PLAIN = patch("> 100", ">= 100")
SEVERAL = unified_diff("é.py", SOURCES["é.py"], "top\n" + SOURCES["é.py"].replace("x = 7\n", "") + "0")
PATCHES = [
    stamp(PLAIN, Sampling(5, 1)),
    (PLAIN + SEVERAL.replace("a/é.py", '"a/\\303\\251.py"')).encode(),
    b"--- fees.py 2020-01-01 00:00:00\n+++ fees.py\n@@ -5,0 +6 @@\n+    pass\n@@ -8 +8,0 @@\n-    return 0\n",
    PLAIN.encode("utf-16"),
]
WORDS = [
    b"\n@@ -0,0 +1 @@\n",
    b"\n@@ -1 +1 @@\n",
    b"\n\\ No newline\n",
    b"\n--- a\n+++ b\n",
    b"\n+",
    b"\n-",
    b"0",
]


def read(data):
    return read_fault(PATH, data, SOURCES, "contracts/fees")


@fuzzed(300)
@given(st.one_of(damaged_bytes(data, WORDS) for data in PATCHES))
def test_a_damaged_patch_is_refused_or_is_a_fault_that_reads_back(data):
    with suppress(XcbError):
        sampling_of(PATH, data)
        for file in parse_patch(decode_text(data, PATH), PATH):
            carry(SOURCE.replace("amount", "total"), list(blocks_of(file.hunks)))
    try:
        fault = read(data)
    except XcbError as error:
        assert error.diagnostic.subjects == (PATH,)
    else:
        assert SOURCES != fault.apply(SOURCES) == read(fault.patch.encode()).apply(SOURCES)


@pytest.mark.parametrize("filler", [" ", '"\\', "\x1b[1;", "/", "@@ -1 +1 @@\n", "Binary files "])
def test_a_patch_of_the_greatest_size_is_refused_and_does_not_hang(filler):
    with pytest.raises(XcbError):
        read(f"--- a{filler * (limits.TEXT_BYTES // len(filler))}b\n+++ b\n".encode())


def test_a_first_line_with_an_endless_number_marks_no_generated_fault():
    assert sampling_of(PATH, PATCHES[0].replace(b"seed=1", b"seed=" + b"1" * 5000)) is None


def test_a_name_is_shown_without_its_date():
    with refused("FAULT_OUTSIDE_SOURCES", "edits other.py."):
        read(PLAIN.replace("fees.py", "other.py  2020-01-01 00:00:00").encode())
