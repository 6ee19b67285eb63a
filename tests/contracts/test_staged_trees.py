import io
import site
import zipfile

import pytest

from pytest_xcb import limits
from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.staging import candidate_files, hidden_paths, reference_files
from pytest_xcb.project.model import Project
from pytest_xcb.sandbox import installation
from tests.support.contracts import FEES, SOURCE, TESTS, commit, git, patch, refused, write

MIXIN = """\
import pytest


class Checks:
    @pytest.mark.slow
    def test_secret_one(self):
        assert self.fee(100) == 0

    def amounts(self):
        return [1, 2]

    def _test_secret_body(self, amount):
        assert self.fee(amount) == 30

    def test_secret_two(self):
        assert self.fee(200) == 20


@pytest.fixture
def test_amount():
    yield 5
"""


def zipped(name):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, "x")
    return data.getvalue()


def own_code(project, files=(), reference='["tests/test_fees.py"]', support="[]", more=""):
    settings = (
        f'root = "../.."\nsources = ["src/pkg/fees.py"]\nreference = {reference}\nsupport = {support}\n'
    )
    base = {
        "contracts/fees/contract.toml": settings + more,
        "contracts/fees/requirements.md": "Fees.",
        "faults/fees/boundary.patch": patch("> 100", ">= 100", path="src/pkg/fees.py"),
        "src/pkg/__init__.py": "",
        "src/pkg/fees.py": SOURCE,
        "tests/test_fees.py": TESTS,
    }
    return load(write(project, base | dict(files)), "fees")


def test_a_copy_holds_what_the_code_needs_and_nothing_private(tmp_path):
    kept = [
        *(".gitignore", "pyproject.toml", "pkg/__init__.py", "pkg/_version.py", "pkg/data/table.csv"),
        *("pkg/_speed.cpython-311-x86_64-linux-gnu.so", "pkg/static/dist/app.js", "pkg/build/__init__.py"),
        *("pkg/cacert.pem", "pkg/secrets.py", "pkg/receipts/print.py", "contracts/Token.sol"),
    ]
    left_out = [
        *(".git/config", "env/pyvenv.cfg", "env/lib/m.py", ".tox/m.py", "pkg/__pycache__/m.pyc", "m.pyc"),
        *(".pytest_cache/v/cache/nodeids", "build/lib/pkg/m.py", "dist/pkg.whl", "backup.tar.gz", "m.py~"),
        *("m.py.orig", ".m.py.swp", ".env", "pkg/.env.local", "server.key", "id_rsa", ".aws/credentials"),
        *(
            "faults/old/x.py",
            "reference_tests/old/test_x.py",
            "reports/run/receipts/x",
            "reports/run/report.md",
        ),
        *(
            "out/receipts/000001-planned.json",
            "out/report.md",
            "sub/contracts/c/contract.toml",
            "sub/faults/c/x.py",
        ),
    ]
    special = {
        "pkg/zones.zip": zipped("UTC"),
        "pkg/old.zip": zipped("test_x.py"),
        "tls.pem": "RSA PRIVATE KEY",
    }
    special["saved/report.json"] = '{"schema_version": 1, "attempts": []}'
    write(tmp_path, FEES | dict.fromkeys([*kept, *left_out], "x") | special)
    assert sorted(Project.read(tmp_path).public_files) == sorted([*kept, "pkg/zones.zip"])


def test_a_projects_own_packages_with_our_names_are_kept_and_not_hidden(tmp_path):
    own = [
        f"{top}/{name}" for top in ("contracts", "faults", "reports") for name in ("__init__.py", "sub/m.py")
    ]
    contract = own_code(tmp_path, dict.fromkeys([*own, "reports/run/receipts/000001-planned.json"], "x = 1"))
    assert sorted(candidate_files(contract)) == sorted([*own, "src/pkg/__init__.py", "src/pkg/fees.py"])
    hidden = {str(path.relative_to(tmp_path)) for path in hidden_paths(contract) if tmp_path in path.parents}
    assert hidden == {"contracts/fees", "faults/fees", "reports/run", "tests"}


def test_a_link_brings_only_what_would_be_copied_anyway(tmp_path):
    root = write(tmp_path / "root", FEES | {"data/a.txt": "a", ".env": "secret"})
    write(tmp_path, {"outside/b.txt": "b"})
    links = {
        "out": "../outside",
        "b": "../outside/b.txt",
        "e": ".env",
        "f": "faults",
        "loop": ".",
        "d": "data",
    }
    for name, target in (links | {"a": "data/a.txt", "dangling": "nowhere"}).items():
        (root / name).symlink_to(target)
    assert Project.read(root).public_files == {"a": b"a", "d/a.txt": b"a", "data/a.txt": b"a"}


def test_a_project_too_large_to_copy_is_refused_until_its_bulk_is_excluded(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STAGED_BYTES", 2000)
    with refused("PROJECT_TOO_LARGE", "videos", "exclude"):
        reference_files(own_code(tmp_path, {"videos/a/b.mp4": "x" * 2000}))
    assert "src/pkg/fees.py" in reference_files(own_code(tmp_path, more='exclude = ["videos/"]'))


def test_a_contract_with_its_own_root_stages_neither_settings_nor_lock(project):
    contract = load(write(project, {"contracts/fees/contract.lock": "{}", "other.py": ""}), "fees")
    assert sorted(candidate_files(contract)) == ["fees.py", "requirements.md"]
    assert reference_files(contract).keys() - candidate_files(contract).keys() == {"xcb_tests/test_fees.py"}


def test_the_trees_hold_the_source_as_it_was_loaded(project):
    contract = load(project, "fees")
    write(project, {"contracts/fees/fees.py": "changed = True"})
    assert candidate_files(contract)["fees.py"] == reference_files(contract)["fees.py"] == SOURCE.encode()


def test_a_candidates_tree_has_no_test_of_the_project_and_no_copy_of_one(tmp_path):
    withheld = {
        "tests/test_other.py": "def test_other(): pass",
        "tests/data/input.csv": "1",
        "tests/cases.py": "CASES = [(100, 0)]",
        "src/pkg/tests/checks.py": "def test_inside(): pass",
        "src/pkg/fees_test.py": "def test_near(): pass",
        "check_custom.py": "def test_custom(): pass",
        "notes/old copy.txt": TESTS.replace("== 20", "== 21").replace("\n", "\r\n").encode(),
        "docs/testing.md": "```python\n" + TESTS + "```",
        "test_fees.py.gz": b"\x1f\x8b\0",
        "bug.patch": patch("> 100", ">= 100"),
    }
    kept = {
        "tests/conftest.py": "",
        "src/pkg/test/client.py": "class Client: pass",
        "src/pkg/test_client.py": "class Client: pass",
        "pytest.ini": "[pytest]\npython_files = check_*.py test_*.py",
    }
    contract = own_code(tmp_path, withheld | kept, support='["tests/conftest.py"]')
    assert candidate_files(contract).keys() == {*kept, "src/pkg/__init__.py", "src/pkg/fees.py"}
    assert reference_files(contract).keys() >= {*withheld, *kept, "tests/test_fees.py"}
    assert contract.tests_dir == "tests"


def test_all_of_a_reference_folder_is_private_but_its_support(tmp_path):
    files = {
        "tests/expected/fees.json": "20",
        "tests/conftest.py": "from . import tools",
        "tests/tools.py": "",
    }
    files["tests/__init__.py"] = "EXPECTED = 20"
    contract = own_code(tmp_path, files, reference='["tests"]', support='["tests/conftest.py"]')
    staged = {path: data for path, data in candidate_files(contract).items() if path.startswith("tests/")}
    assert staged.keys() == {"tests/__init__.py", "tests/conftest.py", "tests/tools.py"}
    assert contract.reference_tests == ("tests/test_fees.py",)


def test_a_linked_helper_keeps_its_name_and_a_link_hides_no_fault(tmp_path):
    write(tmp_path, {"docs/example.py": "x = 1", "tests/conftest.py": "import example"})
    (tmp_path / "tests/example.py").symlink_to("../docs/example.py")
    (tmp_path / "notes.txt").symlink_to("faults/fees/boundary.patch")
    assert (
        candidate_files(own_code(tmp_path, support='["tests/conftest.py"]'))["tests/example.py"] == b"x = 1"
    )
    with refused("SUPPORT_LEAKS", "notes.txt"):
        own_code(tmp_path, support='["notes.txt"]')


def test_a_mixin_is_shown_without_its_tests(tmp_path):
    contract = own_code(tmp_path, {"tests/__init__.py": MIXIN}, support='["tests/__init__.py"]')
    shown = contract.support["tests/__init__.py"]
    assert b"secret" not in shown and b"assert" not in shown and b"slow" not in shown
    assert b"def amounts" in shown and b"def test_amount" in shown
    compile(shown, "mixin", "exec")
    assert candidate_files(contract)["tests/__init__.py"] == shown
    assert reference_files(contract)["tests/__init__.py"] == MIXIN.encode()


@pytest.mark.parametrize(
    "entry", ["tests/test_fees.py", "tests", "faults/fees", "copy.txt", "faults/other/x.patch"]
)
def test_support_that_is_a_reference_test_or_a_fault_is_refused(tmp_path, entry):
    with refused("SUPPORT_LEAKS"):
        own_code(tmp_path, {"copy.txt": TESTS, "faults/other/x.patch": "?"}, support=f'["{entry}"]')


def test_reference_tests_are_staged_where_the_supports_conftest_applies(tmp_path):
    settings = 'root = "../.."\nsources = ["fees.py"]\nsupport = ["tests/conftest.py"]'
    write(
        tmp_path,
        FEES | {"contracts/fees/contract.toml": settings, "fees.py": SOURCE, "tests/conftest.py": ""},
    )
    assert load(tmp_path, "fees").reference_tests == ("tests/xcb_tests/test_fees.py",)


@pytest.mark.parametrize("is_support", [False, True])
def test_a_root_conftest_reaches_a_candidate_only_as_support(tmp_path, is_support):
    support = ["conftest.py"] * is_support
    settings = f'root = "../.."\nsources = ["fees.py"]\nsupport = {support}'
    answers = {"conftest.py": "from table import CASES\nMORE = open('more.csv')", "more.csv": "100,0"}
    answers["table.py"] = "CASES = [(100, 0)]"
    write(tmp_path, FEES | answers | {"contracts/fees/contract.toml": settings, "fees.py": SOURCE})
    contract = load(tmp_path, "fees")
    assert candidate_files(contract).keys() == {"fees.py", *(answers if is_support else ())}
    assert reference_files(contract).keys() >= answers.keys()


@pytest.fixture
def installed(tmp_path, monkeypatch):
    monkeypatch.setattr(site, "getsitepackages", lambda: [str(tmp_path / "site")])
    return tmp_path / "site"


def test_what_only_an_install_built_is_staged_and_a_compiled_twin_of_the_source_is_not(tmp_path, installed):
    built = {"pkg/_version.py": "v = 1", "pkg/_speed.abi3.so": "x", "pkg/fees.abi3.so": "x"}
    write(installed, built | {"pkg/__init__.py": "old", "pkg/removed.py": ""})
    staged = candidate_files(own_code(tmp_path / "project", {"src/pkg/fees.so": "x"}))
    assert staged.keys() == {
        f"src/pkg/{name}" for name in ("__init__.py", "fees.py", "_version.py", "_speed.abi3.so")
    }
    assert staged["src/pkg/__init__.py"] == b""


def test_installed_tests_their_bytecode_and_a_linked_history_are_hidden(tmp_path, installed):
    commit(tmp_path / "main", "Start", {"README": ""})
    git(tmp_path / "main", "worktree", "add", "../linked")
    copies = ["pkg/tests/test_a.py", "pkg/test_b.py", "pkg/__pycache__/test_b.cpython-311.pyc"]
    write(installed, dict.fromkeys([*copies, "pkg/fees.py"], "x"))
    tests = {"src/pkg/tests/test_a.py": TESTS, "src/pkg/test_b.py": TESTS}
    hidden = hidden_paths(own_code(tmp_path / "linked", tests, reference=str(list(tests))))

    def is_hidden(path):
        return any(path.is_relative_to(place) for place in hidden)

    assert all(is_hidden(installed / path) for path in copies)
    assert all(
        is_hidden(tmp_path / path) for path in ("main/.git/objects", "linked/faults/fees/boundary.patch")
    )
    assert not is_hidden(installed / "pkg/fees.py")


@pytest.mark.parametrize("reached_by", ["PYTHONPATH", "an editable install", "a layered environment"])
def test_another_importable_checkout_shows_no_test_and_no_fault(tmp_path, monkeypatch, reached_by):
    other = own_code(tmp_path / ("site-packages" if "layered" in reached_by else "clone")).project
    if reached_by == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(other))
    elif reached_by == "an editable install":
        monkeypatch.setattr(installation, "editable_installs", lambda: ((), (str(other / "src"),)))
    else:
        monkeypatch.syspath_prepend(other)
    hidden = set(hidden_paths(own_code(tmp_path / "project")))
    assert {other / "tests", other / "faults", other / "contracts"} <= hidden
    assert hidden.isdisjoint({other, other / "src"})
