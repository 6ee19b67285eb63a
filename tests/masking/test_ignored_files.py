"""What Git ignores stays out of contracts, locks and prompts, and out of a candidate's copy."""

import json

import msgspec

from pytest_xcb.authoring.drafting import init
from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.lock import encode_lock, load_locked, lock_path, read_lock
from pytest_xcb.contracts.staging import candidate_files
from pytest_xcb.qualify.plan import SUPPLIED, Setup
from pytest_xcb.source.text import digest
from tests.support.contracts import SOURCE, TESTS, commit, git, lock_without_running, patch, refused, write

IGNORED = {
    "tests/local_settings.py": 'DB_PASSWORD = "MADEUP-db-pass-111"',
    "tests/data/account.json": '{"api_token": "MADEUP-token-222"}',
}
PROJECT = {
    ".gitignore": "\n".join(IGNORED),
    "fees.py": SOURCE,
    "tests/test_fees.py": TESTS,
    "tests/data/order.json": "{}",
    "tests/conftest.py": """
        import pathlib, pytest
        try:
            from local_settings import DB_PASSWORD
        except ImportError:
            DB_PASSWORD = None

        @pytest.fixture
        def data():
            return pathlib.Path(__file__).parent / "data"
    """,
    **IGNORED,
}


def drafted(project, files, source="fees.py"):
    commit(project, "Start", files)
    draft = init(project, "fees", [project / source], [str(project / "tests/test_fees.py")], [])
    write(project, {"faults/fees/boundary.patch": patch("> 100", ">= 100", path=source)})
    lock_without_running(project)
    return draft


def prompt_of(contract):
    return Setup().briefing(contract, SUPPLIED).request("author", {}).prompt


def test_they_are_no_support_and_a_fresh_clone_has_the_same_contract(tmp_path):
    draft = drafted(project := tmp_path / "project", PROJECT)
    contract = load_locked(project, "fees")
    assert list(contract.support) == ["tests/conftest.py", "tests/data/order.json"]
    assert draft.ignored == ["tests/local_settings.py"]
    assert IGNORED.keys() & candidate_files(contract).keys() == {"tests/local_settings.py"}
    commit(project, "Contract", {})
    git(tmp_path, "clone", "project", "clone")
    assert load_locked(tmp_path / "clone", "fees").digest == contract.digest


def test_named_ones_stay_support_in_no_prompt_and_an_older_lock_that_lists_them_opens(tmp_path):
    drafted(tmp_path, PROJECT)
    settings = 'root = "../.."\nsources = ["fees.py"]\nreference = ["tests/test_fees.py"]\nsupport = '
    listed = ["tests/conftest.py", "tests/local_settings.py", "tests/data"]
    write(tmp_path, {"contracts/fees/contract.toml": settings + json.dumps(listed)})
    lock = read_lock(lock_without_running(tmp_path), "fees")
    assert IGNORED.keys().isdisjoint(lock.files)
    older = lock.files | {path: digest(text.encode()) for path, text in IGNORED.items()}
    write(tmp_path, {lock_path("fees"): encode_lock(msgspec.structs.replace(lock, files=older))})
    contract = load_locked(tmp_path, "fees")
    assert list(contract.support) == [*listed[:2], "tests/data/order.json"]
    assert "order.json" in prompt_of(contract) and "MADEUP" not in prompt_of(contract)


def test_a_candidate_gets_those_that_the_code_needs_to_import_and_those_included(tmp_path):
    needed = [
        "shop/local.py",
        "shop/_version.py",
        "shop/env/dev.py",
        "shop/_speed.so",
        "limits.json",
        "more.txt",
    ]
    others = ["shop/notes.py", "deploy_keys.py", "token.json", "db.sqlite3", "shop/unused.json"]
    package = """
        import importlib, json
        from . import local
        importlib.import_module(f"shop.env.{local.NAME}")
        TOKEN_FILE = "token.json"

        def load():
            return json.load(open("limits.json"))

        def pay():
            return open(TOKEN_FILE)

        LIMITS = load()
    """
    files = {
        ".gitignore": "\n".join(needed + others),
        "pytest.ini": "[pytest]\nxcb_include = more.txt",
        "shop/__init__.py": package,
        "shop/fees.py": SOURCE,
        "deploy.py": "import deploy_keys",
        "tests/test_fees.py": TESTS,
    }
    drafted(tmp_path, files | dict.fromkeys(needed + others, "1"), "shop/fees.py")
    assert candidate_files(load(tmp_path, "fees")).keys() & {*needed, *others} == set(needed)


def test_one_that_holds_a_credential_is_refused_as_a_source(tmp_path):
    commit(tmp_path, "Start", PROJECT)
    with refused("CONTRACT_INVALID", "local_settings.py", "credential"):
        init(tmp_path, "fees", [tmp_path / "tests/local_settings.py"], [], [])
