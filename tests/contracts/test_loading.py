import codecs
import os

import pytest

from pytest_xcb import limits
from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.project.catalog import contract_names, find_project
from pytest_xcb.project.layout import import_roots, module_name
from pytest_xcb.source.text import decode_source, encode_source
from tests.support.contracts import FEES, SOURCE, TESTS, lock_without_running, patch, refused, write

SETTINGS = "contracts/fees/contract.toml"
LOCK = "contracts/fees/contract.lock"
BASE = FEES[SETTINGS]


def test_a_contract_is_read_whole(project):
    write(project, {"faults/fees/whole.py": SOURCE.replace("10\n", "9\n"), "faults/fees/README.md": "Notes"})
    write(project, {"faults/fees/open/gap.patch": patch("> 100", "> 101"), "faults/fees/lost/old.patch": "?"})
    contract = load(project, "fees")
    assert contract.sources == {"fees.py": SOURCE}
    assert contract.reference == {"xcb_tests/test_fees.py": TESTS.encode()}
    assert (contract.tests_dir, contract.pythonpath) == ("xcb_tests", (".",))
    assert [(f.id, f.open) for f in contract.faults] == [("boundary", False), ("whole", False), ("gap", True)]
    assert contract.faults[1].apply(contract.sources) == {"fees.py": SOURCE.replace("10\n", "9\n")}
    assert contract.faults[1].patch == patch("10\n", "9\n")


def test_with_no_reference_every_fault_is_open(project):
    contract = load(write(project, {"reference_tests/fees/test_fees.py": None}), "fees")
    assert (contract.reference_tests, [fault.open for fault in contract.faults]) == ((), [True])


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ("sources = [", "CONTRACT_INVALID", "not TOML"),
        ("", "CONTRACT_INVALID", "`sources`"),
        ("sources = []", "CONTRACT_INVALID", "names no file"),
        ('sources = "fees.py"', "CONTRACT_INVALID", "`sources`"),
        ('sources = ["requirements.md"]', "CONTRACT_INVALID", ".py files"),
        ('sources = ["a\\u0000.py"]', "CONTRACT_INVALID", "unprintable"),
        (BASE + "suport = []", "CONTRACT_INVALID", "Did you mean `support`?"),
        (BASE + "min_detection = 0", "CONTRACT_INVALID", "min_detection"),
        (BASE + "min_detection = 1.5", "CONTRACT_INVALID", "min_detection"),
        (BASE + "min_detection = nan", "CONTRACT_INVALID", "min_detection"),
        (BASE + "min_detection = true", "CONTRACT_INVALID", "min_detection"),
        (BASE + 'functions = ["fea"]', "CONTRACT_INVALID", "fea"),
        ('sources = ["gone.py"]', "CONTRACT_FILE_MISSING", "contracts/fees/gone.py"),
        (BASE + 'reference = ["gone"]', "CONTRACT_FILE_MISSING", "contracts/fees/gone"),
        (BASE + 'root = "gone"', "CONTRACT_FILE_MISSING", "contracts/fees/gone"),
        ('sources = ["../../other.py"]', "CONTRACT_PATH_OUTSIDE_ROOT", "../../other.py"),
        ('sources = ["/etc/other.py"]', "CONTRACT_PATH_OUTSIDE_ROOT", "absolute"),
        (BASE + 'pythonpath = [".."]', "CONTRACT_PATH_OUTSIDE_ROOT", "pythonpath"),
        (BASE + 'root = "../../.."', "CONTRACT_PATH_OUTSIDE_ROOT", '`root` has "../../.."'),
    ],
)
def test_bad_settings_get_a_code_and_the_file(project, settings, code, words):
    with refused(code, SETTINGS, words):
        load(write(project, {SETTINGS: settings}), "fees")


@pytest.mark.parametrize(
    ("file", "content", "code"),
    [
        (SETTINGS, b"# caf\xe9\n", "CONTRACT_FILE_UNREADABLE"),
        ("contracts/fees/requirements.md", None, "CONTRACT_FILE_MISSING"),
        ("contracts/fees/fees.py", "def fee(:\n", "CONTRACT_SYNTAX_ERROR"),
        ("contracts/fees/fees.py", b"# coding: klingon\n", "CONTRACT_FILE_UNREADABLE"),
        ("contracts/fees/fees.py", b"# coding: rot13\n", "CONTRACT_FILE_UNREADABLE"),
        ("contracts/fees/fees.py", SOURCE.encode("utf-16"), "CONTRACT_FILE_UNREADABLE"),
        ("contracts/fees/fees.py", b"x = 1\0\n", "CONTRACT_FILE_UNREADABLE"),
        ("contracts/fees/fees.py", b"#" * (limits.TEXT_BYTES + 1), "CONTRACT_TOO_LARGE"),
        ("reference_tests/fees/test_fees.py", "def test(:\n", "CONTRACT_SYNTAX_ERROR"),
        ("faults/fees/wrong.pach", patch("10\n", "9\n"), "FAULT_MALFORMED"),
        ("faults/fees/prose.patch", "Make it wrong.\n", "FAULT_MALFORMED"),
        ("faults/fees/empty.patch", "", "FAULT_CHANGES_NOTHING"),
        ("faults/fees/same.py", SOURCE.replace("\n", "\r\n").encode(), "FAULT_CHANGES_NOTHING"),
        ("faults/fees/old.patch", patch("7", "8", SOURCE.replace("10\n", "7\n")), "FAULT_DOES_NOT_APPLY"),
        ("faults/fees/other.patch", patch("10\n", "9\n", path="other.py"), "FAULT_OUTSIDE_SOURCES"),
        ("faults/fees/up.patch", patch("10\n", "9\n", path="../fees.py"), "FAULT_OUTSIDE_SOURCES"),
        ("faults/fees/twin.patch", patch("10\n", "9\n", path="old/fees.py"), "FAULT_OUTSIDE_SOURCES"),
        ("faults/fees/open/Boundary.patch", patch("10\n", "9\n"), "FAULT_DUPLICATE"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_is_named(project, file, content, code):
    with refused(code, file):
        load(write(project, {file: content}), "fees")


def test_a_reference_folder_without_a_test_file_is_no_observed_only_contract(project):
    write(project, {"reference_tests/fees/test_fees.py": None, "reference_tests/fees/checks.py": TESTS})
    with refused("REFERENCE_EMPTY", "reference_tests/fees"):
        load(project, "fees")


@pytest.mark.parametrize("file", ["contracts/fees/fees.py", "faults/fees/boundary.patch"])
def test_a_link_out_of_the_project_is_refused(project, tmp_path, file):
    (project / file).rename(tmp_path / "elsewhere")
    (project / file).symlink_to(tmp_path / "elsewhere")
    with refused("CONTRACT_PATH_OUTSIDE_ROOT"):
        load(project, "fees")


def test_a_pipe_is_refused_and_not_waited_for(project):
    os.mkfifo(project / "faults/fees/pipe.patch")
    with refused("CONTRACT_FILE_UNREADABLE", "pipe.patch"):
        load(project, "fees")


def test_too_many_faults_are_refused_before_any_is_read(project, monkeypatch):
    monkeypatch.setattr(limits, "FAULTS", 1)
    with refused("CONTRACT_TOO_LARGE", "faults/fees"):
        load(write(project, {"faults/fees/unread.patch": "?"}), "fees")


@pytest.mark.parametrize("name", ["other", "", "..", "../contracts/fees"])
def test_an_unknown_name_is_refused(project, name):
    with refused("CONTRACT_NOT_FOUND"):
        load(project, name)


def test_a_coding_line_is_honoured_both_ways():
    data = "# By José\r\n# -*- coding: latin-1 -*-\r\nname = 'é'\r\n".encode("latin-1")
    text = decode_source(data, "m.py")
    assert text.endswith("\nname = 'é'\n")
    assert encode_source(text) == data.replace(b"\r", b"")


@pytest.mark.parametrize(
    "save",
    [lambda b: b.replace(b"\n", b"\r\n"), lambda b: b.replace(b"\n", b"\r"), lambda b: codecs.BOM_UTF8 + b],
    ids=["crlf", "cr", "bom"],
)
def test_other_line_ends_and_a_bom_are_no_change(project, save):
    before = load_locked(lock_without_running(project), "fees")
    write(project, {name: save((project / name).read_bytes()) for name in (*FEES, LOCK)})
    after = load_locked(project, "fees")
    assert (after.digest, after.sources, after.faults) == (before.digest, before.sources, before.faults)
    assert after.requirements == before.requirements


@pytest.mark.parametrize("file", FEES)
def test_any_change_after_the_freeze_is_named(project, file):
    lock_without_running(project)
    write(project, {file: FEES[file].replace("100", "101") + "# edited\n"})
    with refused("LOCK_STALE", f"{file} (changed)", "xcb refresh", "xcb freeze"):
        load_locked(project, "fees")


def test_added_and_removed_files_are_named(project):
    lock_without_running(project)
    write(project, {"faults/fees/boundary.patch": None, "reference_tests/fees/conftest.py": ""})
    with refused("LOCK_STALE", "boundary.patch (removed)", "conftest.py (added)"):
        load_locked(project, "fees")


def test_support_and_the_helpers_of_the_reference_are_locked(tmp_path):
    settings = 'root = "../.."\nsources = ["fees.py"]\nreference = ["tests/test_fees.py"]\n'
    files = {SETTINGS: settings + 'support = ["tests/conftest.py"]', "fees.py": SOURCE}
    files |= {"tests/conftest.py": "", "tests/cases.py": "", "tests/test_fees.py": "import cases\n" + TESTS}
    lock_without_running(write(tmp_path, FEES | files))
    with refused("LOCK_STALE", "tests/conftest.py (changed)", "tests/cases.py (changed)"):
        load_locked(write(tmp_path, {"tests/conftest.py": "x = 1", "tests/cases.py": "x = 1"}), "fees")


def test_caches_and_editor_backups_are_no_change(project):
    before = load_locked(lock_without_running(project), "fees").digest
    clutter = ["__pycache__/test_fees.pyc", "test_fees.py~", ".test_fees.py.swp", ".DS_Store"]
    write(project, {f"{top}/fees/{name}": "x" for top in ("faults", "reference_tests") for name in clutter})
    assert load_locked(project, "fees").digest == before


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda lock: None, "LOCK_MISSING"),
        (lambda lock: "<<<<<<< HEAD\n" + lock, "LOCK_UNREADABLE"),
        (lambda lock: lock.replace('"min_detection": 1.0', '"min_detection": 0.5'), "LOCK_UNREADABLE"),
        (lambda lock: '{"format": 2}', "FORMAT_TOO_NEW"),
    ],
)
def test_a_lock_that_cannot_be_trusted_is_refused(project, edit, code):
    write(project, {LOCK: edit((lock_without_running(project) / LOCK).read_text())})
    with refused(code, LOCK):
        load_locked(project, "fees")


def test_a_locked_contract_with_nothing_to_catch_is_refused(project):
    write(
        project, {"faults/fees/boundary.patch": None, "faults/fees/open/gap.patch": patch("> 100", "> 101")}
    )
    with refused("CONTRACT_NO_FAULTS"):
        load_locked(lock_without_running(project), "fees")


def test_a_contract_that_lost_its_settings_is_still_listed(project):
    write(lock_without_running(project), {SETTINGS: None, "contracts/solidity/Token.sol": ""})
    assert contract_names(project) == ["fees"]
    with refused("CONTRACT_FILE_MISSING", SETTINGS):
        load_locked(project, "fees")


def test_the_project_is_found_from_inside_it(project):
    write(project, {"contracts/fees/pytest.ini": "", "sub/pyproject.toml": "", "sub/pkg/m.py": ""})
    assert find_project(project / "contracts/fees") == find_project(project / "faults/fees") == project
    assert find_project(project / "sub/pkg") == project / "sub"


@pytest.mark.parametrize(
    ("source", "others", "module"),
    [
        ("m.py", {}, "m"),
        ("pkg/__init__.py", {}, "pkg"),
        ("pkg/lib/m.py", {"pkg/__init__.py": ""}, "pkg.lib.m"),
        ("src/m.py", {}, "m"),
        ("src/space/pkg/m.py", {"src/space/pkg/__init__.py": ""}, "space.pkg.m"),
        ("space/pkg/m.py", {}, "space.pkg.m"),
        ("packages/core/pkg/m.py", {"packages/core/pyproject.toml": ""}, "pkg.m"),
        ("code/pkg/m.py", {"pyproject.toml": '[tool.setuptools.packages.find]\nwhere = ["code"]'}, "pkg.m"),
        ("app/m.py", {"pytest.ini": "[pytest]\npythonpath = app"}, "m"),
        ("src/pkg/m.py", {"pytest.ini": "[pytest]\npythonpath = ."}, "pkg.m"),
        ("src/pkg/m.py", {"src/__init__.py": "", "src/pkg/__init__.py": ""}, "src.pkg.m"),
    ],
)
def test_a_source_gets_the_name_that_its_project_imports(tmp_path, source, others, module):
    write(tmp_path, {source: "", **others})
    assert module_name(source, import_roots(tmp_path, [source])) == module
