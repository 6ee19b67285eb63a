"""`xcb accept`, its file, and what the gate makes of it."""

import re

import pytest

from pytest_xcb.gate.accept import accept
from pytest_xcb.mutants import generate
from pytest_xcb.scan.acceptances import FILE, Acceptances, read_acceptances
from tests.support.changes import BASE, HEADER, IDLE, SOURCE
from tests.support.contracts import FEES, commit, contents, git, refused, write
from tests.support.scans import mutate, since

CODE = "def sign(n):\n    if n:\n        return 'a b'\n    return 'a b'\n\ndef other():\n    return 'a b'\n"


def covered(project):
    """The file, function and line of each accepted mutant."""
    texts = {file.name: file.read_text() for file in project.glob("*.py")}
    accepted = Acceptances(read_acceptances(project), texts.__getitem__)
    mutants = (mutant for path, text in texts.items() for mutant in generate(path, text))
    return {(m.edit.path, m.function, m.line) for m in mutants if accepted.reason_for(m, None)}


def accept_line(project, line, reason="Equivalent.", path="m.py"):
    return accept(project, generate(path, (project / path).read_text(), lines=[line])[0].id, reason)


@pytest.mark.parametrize(
    ("files", "places"),
    [
        ({}, {("m.py", "sign", 3)}),
        ({"m.py": "\n\n" + CODE.replace("return 'a b'", 'return  "a b"  # Why.')}, {("m.py", "sign", 5)}),
        ({"m.py": None, "n.py": CODE}, {("n.py", "sign", 3)}),
        ({"m.py": CODE.partition("def other")[0].replace("sign", "signum")}, {("m.py", "signum", 3)}),
        ({"m.py": "def new(n):\n    n += 1\n    return 'a b'\n"}, set()),
        ({"n.py": CODE}, {("m.py", "sign", 3)}),
        ({"m.py": CODE.replace("'a b'", "'ab'", 2)}, set()),
    ],
    ids=[
        "as it is",
        "moved and restyled",
        "file renamed",
        "function renamed",
        "replaced",
        "copied",
        "edited",
    ],
)
def test_an_acceptance_follows_its_line_until_the_code_changes(tmp_path, files, places):
    accept_line(write(tmp_path, {"m.py": CODE}), 3)
    assert covered(write(tmp_path, files)) == places


def test_an_acceptance_follows_a_renamed_function_that_has_a_default(tmp_path):
    source = "def fee(n, rate=2):\n    return n * rate\n"
    accept_line(write(tmp_path, {"m.py": source}), 2)
    assert covered(write(tmp_path, {"m.py": source.replace("fee", "cost")})) == {("m.py", "cost", 2)}


def test_an_acceptance_from_before_functions_had_digests_still_covers_its_line(tmp_path):
    accept_line(write(tmp_path, {"m.py": CODE}), 3)
    older, count = re.subn(r',"within":"\w+"', "", (tmp_path / FILE).read_text())
    assert (count, covered(write(tmp_path, {FILE: older}))) == (1, {("m.py", "sign", 3)})


def test_two_branches_that_accept_merge_without_a_conflict(tmp_path):
    start = commit(tmp_path, "Start", {"m.py": CODE, ".gitattributes": "*.png binary"})
    heads = []
    for line in (3, 7):
        git(tmp_path, "checkout", "-q", start)
        accept_line(tmp_path, line)
        heads.append(commit(tmp_path, "Accept", {}))
    git(tmp_path, "merge", "-q", heads[0])
    assert covered(tmp_path) == {("m.py", "sign", 3), ("m.py", "other", 7)}
    assert (tmp_path / ".gitattributes").read_text() == f"*.png binary\n{FILE} merge=union\n"


def test_accepting_again_replaces_the_reason_in_a_file_saved_on_windows(tmp_path):
    accept_line(write(tmp_path, {"m.py": CODE}), 3)
    write(tmp_path, {FILE: b"\xef\xbb\xbf\r\n" + (tmp_path / FILE).read_bytes().replace(b"\n", b"\r\n")})
    accept_line(tmp_path, 3, "Égal.")
    assert [entry.reason for entry in read_acceptances(tmp_path)] == ["Égal."]


@pytest.mark.parametrize(
    ("text", "id", "code"),
    [
        ("", "m-sign-return-00000000", "FINDING_UNKNOWN"),
        ("", "m.py::missing", "FINDING_UNKNOWN"),
        ("", "contracts/none", "FINDING_UNKNOWN"),
        ("", "", "FINDING_UNKNOWN"),
        ("<<<<<<< HEAD\n", "m.py::sign", "ACCEPTANCES_UNREADABLE"),
        ('{"format": 1, "id": "base", "reason": " "}', "m.py::sign", "ACCEPTANCES_UNREADABLE"),
        ('{"format": 2}', "m.py::sign", "FORMAT_TOO_NEW"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, text, id, code):
    before = contents(write(tmp_path, {"m.py": CODE, FILE: text}))
    with refused(code):
        accept(tmp_path, id, "Why.")
    assert contents(tmp_path) == before


def waivers(result):
    return [(waiver["kind"], waiver["subject"]) for waiver in result.scan["waivers"]]


def test_the_gate_passes_what_is_accepted_or_exempt_and_lists_both(runner, project, base):
    write(project, {"new.py": "def f(a):\n    return a\n", "words.py": SOURCE + "A = 1  # xcb: no-mutate\n"})
    accept(project, "new.py::f", "Only run by hand.")
    result = since(runner, project)
    assert (result.findings, [mutant["accepted"] for mutant in result.mutants]) == ([], ["Only run by hand."])
    assert waivers(result) == [("acceptance", "new.py::f"), ("no-mutate", "words.py:7")]
    assert "Only run by hand." in (result.folder / "report.md").read_text()


@pytest.mark.slow
def test_only_an_acceptance_in_this_change_excuses_a_lost_detection(runner, project, base):
    accept_line(project, 2, path="words.py")
    commit(project, "Accept", {})
    write(project, {"test_words.py": HEADER + IDLE})
    result = since(runner, project)
    assert (result.findings, waivers(result)) == (["DETECTION_LOST"], [])
    accept(project, "words.py::half", "Tested elsewhere now.")
    assert since(runner, project).findings == []


@pytest.mark.slow
def test_a_new_copy_above_an_accepted_line_does_not_take_its_acceptance(runner, project):
    source = "def pad(items):\n    first = items[0]\n    items.append(0)\n    return first\n"
    test = "from m import pad\ndef test_it():\n    assert pad([3]) == 3\n"
    commit(project, "Base", BASE | {"m.py": source, "test_m.py": test})
    accept_line(project, 3)
    commit(project, "Accept", {})
    write(project, {"m.py": source.replace(":\n", ":\n    items.append(0)\n")})
    assert since(runner, project).findings == ["CHANGE_UNTESTED"]
    accept_line(project, 2, "This one too.")
    assert since(runner, project).findings == []


def test_a_weaker_contract_is_accepted_for_one_change(runner, project):
    commit(project, "Base", BASE | FEES)
    write(project, {"faults/fees/boundary.patch": None})
    assert since(runner, project).findings == ["CONTRACT_WEAKENED"]
    accept(project, "contracts/fees", "The boundary is gone.")
    assert since(runner, project).findings == []
    commit(project, "Weaken", {})
    removed = write(project, {"contracts/fees/contract.toml": None})
    # With no contract around them, pytest collects the reference tests, and cannot import them.
    assert since(runner, removed).findings == ["CONTRACT_WEAKENED", "GATE_SUITE_FAILS"]


def test_a_scan_leaves_accepted_and_arid_mutants_out_unless_asked(runner, project):
    source = "def f(a):\n    assert a\n    return a\n"
    write(project, {"pytest.ini": "", "m.py": source, "test_m.py": "import m\ndef test_f():\n    m.f(1)\n"})
    accept_line(project, 3)
    result = mutate(runner, project, "m.py")
    assert (result.scan["arid"], [(m["line"], m["in_ratio"]) for m in result.mutants]) == (2, [(3, False)])
    arid = generate("m.py", source)[0].id
    assert list(mutate(runner, project, "m.py", only=[arid]).outcomes) == [arid]
    assert len(mutate(runner, project, "m.py", all_mutants=True).mutants) == 3
