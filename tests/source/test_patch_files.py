import codecs
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_xcb.authoring.rebase import blocks_of, carry
from pytest_xcb.contracts.faults import read_fault
from pytest_xcb.source.patches import parse_patch, unified_diff
from tests.support.contracts import SOURCE, commit, git, patch, refused, write

FAULTED = SOURCE.replace("> 100", ">= 100")
PLAIN = patch("> 100", ">= 100")
TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "\fd\n", "e"]), max_size=30).map("".join)


def applied(data, source=SOURCE, path="fees.py"):
    data = data if isinstance(data, bytes) else data.encode()
    return read_fault("faults/fees/f.patch", data, {path: source}, "contracts/fees").apply({path: source})[
        path
    ]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_a_written_diff_reads_back_as_the_same_change(before, after):
    if before != after:
        assert applied(unified_diff("fees.py", before, after), before) == after


@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "-p1"]], ids=" ".join)
@pytest.mark.parametrize("end", ["\n", ""])
def test_git_and_patch_accept_a_written_diff(tmp_path, tool, end):
    before = "\n".join(f"line {n % 7}" for n in range(40)) + end
    after = "top\n" + before.replace("line 3\n", "", 2).removesuffix(end) + " more" + end
    write(tmp_path, {"my café/m.py": before})
    diff = unified_diff("my café/m.py", before, after).encode()
    subprocess.run(tool, input=diff, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "my café/m.py").read_text() == after


@pytest.mark.parametrize(
    "command",
    [
        ["diff", "HEAD~"],
        ["diff", "HEAD~", "--no-prefix"],
        ["diff", "HEAD~", "-U0"],
        ["diff", "HEAD~", "--color=always"],
        ["diff", "HEAD~", "--src-prefix=i/", "--dst-prefix=w/"],
        ["format-patch", "-1", "--stdout"],
        ["show"],
    ],
    ids=" ".join,
)
def test_what_git_writes_applies(tmp_path, command):
    commit(tmp_path, "Start", {"contracts/fees/my fées.py": SOURCE})
    commit(tmp_path, "Break it\n\n- a list\nrename from here", {"contracts/fees/my fées.py": FAULTED})
    assert applied(git(tmp_path, *command), path="my fées.py") == FAULTED


@pytest.mark.parametrize(
    "names", [("fees.py.orig", "fees.py"), ("fees.py", "bad.py"), ("a/fees.py", "z/fees.py")]
)
def test_what_diff_writes_applies(tmp_path, names):
    write(tmp_path, dict(zip(names, (SOURCE, FAULTED), strict=True)))
    assert (
        applied(subprocess.run(["diff", "-u", *names], cwd=tmp_path, capture_output=True).stdout) == FAULTED
    )


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace("\n \n", "\n\n"),
        PLAIN.rstrip("\n"),
        PLAIN + "\n\n",
        PLAIN.replace("-3,6 +3,6", "-30,6 +30,6"),
    ],
    ids=["windows", "powershell", "trimmed", "no-final-newline", "blank-lines", "moved"],
)
def test_a_patch_applies_as_people_save_it(saved):
    assert applied(saved) == FAULTED


def test_a_patch_of_a_source_with_a_bom_applies(tmp_path):
    commit(tmp_path, "Start", {"fees.py": "name = 'é'\n".encode("utf-8-sig")})
    write(tmp_path, {"fees.py": "name = 'è'\n".encode("utf-8-sig")})
    assert codecs.BOM_UTF8 in git(tmp_path, "diff")
    assert applied(git(tmp_path, "diff"), "name = 'é'\n") == "name = 'è'\n"


@pytest.mark.parametrize("encoding", ["latin-1", "cp437", "euc-jp"])
def test_a_patch_is_utf8_or_in_the_encoding_that_its_source_declares(encoding):
    source = f"# coding: {encoding}\nname = 'é'\n"
    for saved_as in ("utf-8", encoding):
        assert applied(patch("é", "è", source).encode(saved_as), source) == source.replace("é", "è")
    undeclared = "# A name.\nname = 'é'\n"
    with refused("CONTRACT_FILE_UNREADABLE", "f.patch", "Line 5 is not utf-8"):
        applied(patch("é", "è", undeclared).encode(encoding), undeclared)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN + "+    raise\n",
        PLAIN.replace("-3,6 +3,6", "-3,3 +3,3"),
        PLAIN.replace("+    if", "+    pass\n+    if"),
        PLAIN.replace("@@ -3,6 +3,6 @@", "@@"),
    ],
)
def test_a_hunk_with_wrong_counts_is_refused_and_not_half_read(text):
    with refused("FAULT_MALFORMED", "line 3"):
        applied(text)


@pytest.mark.parametrize(
    "other",
    [
        "--- /dev/null\n+++ b/conftest.py\n@@ -0,0 +1 @@\n+x = 1\n",
        "diff --git a/a.py b/b.py\nsimilarity index 100%\nrename from a.py\nrename to b.py\n",
        "Binary files a/x.bin and b/x.bin differ\n",
    ],
)
def test_a_patch_that_also_touches_another_file_is_refused(other):
    with refused("FAULT_OUTSIDE_SOURCES"):
        applied(PLAIN + other)


def carried(diff, text):
    return carry(text, list(blocks_of(parse_patch(diff, "f.patch")[0].hunks)))


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("Nothing up", "Free up").replace("// 10", "// 20"),
        lambda text: text.replace("    if", "    amount = int(amount)\n    if"),
        lambda text: text.replace("\n    ", "\n        ").replace("def fee", "class A:\n    def fee"),
        lambda text: text.replace("amount", "total"),
        lambda text: "def tax(amount):\n    if amount > 100 :\n        pass\n" + text.replace("fee", "cost"),
    ],
    ids=["neighbours", "new-line", "indented", "renamed", "twin"],
)
def test_a_change_is_carried_across_an_edit(edit):
    assert carried(PLAIN, edit(SOURCE)) == edit(FAULTED)


def test_an_insertion_is_carried_at_the_new_indentation():
    diff = patch("    return 0", "    amount += 1\n    return 0")
    now = SOURCE.replace("    ", "  ")
    assert carried(diff, now) == now.replace("  return 0", "  amount += 1\n  return 0")


@pytest.mark.parametrize(
    "now",
    [SOURCE.replace("> 100", "< 100"), "def fee(amount):\n    return 0\n", SOURCE + SOURCE],
    ids=["same-word-edited", "gone", "two-places"],
)
def test_a_change_with_no_one_place_is_given_up(now):
    assert carried(PLAIN, now) is None
