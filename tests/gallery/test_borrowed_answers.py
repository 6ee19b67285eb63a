"""No role sees the reference's answers, and no candidate can read them, wherever the project keeps them."""

import subprocess
import sys
import tomllib
from dataclasses import replace

import pytest

from pytest_xcb.authoring.drafting import init
from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.reference_reads import with_reference_reads
from pytest_xcb.contracts.staging import candidate_files, reference_files
from pytest_xcb.qualify.pipeline import qualify_supplied
from pytest_xcb.qualify.supplied import read_data
from tests.gallery.borrowers import (
    ANSWER,
    BORROWERS,
    FIXTURES,
    HEAD,
    SEARCH,
    TABLE,
    Borrower,
    in_package,
    looping,
    reading,
)
from tests.support.contracts import FEES, SOURCE, lock_without_running, patch, refused, write

NAMED = {borrower.name: borrower for borrower in BORROWERS}
QUICK = ("helper-module", "golden-file")
HONEST = HEAD + "def test_own(shop, order):\n    assert [shop(100), shop(order['amount'])] == [0, 30]\n"
SHARED = """
from fees import fee
from settings import CURRENCY

@pytest.fixture
def shop(tmp_path):
    assert CURRENCY
    return fee

@pytest.fixture
def order():
    return json.loads((HERE / "data" / "order.json").read_text())

@pytest.fixture
def calls():
    return []

# The answers.
@pytest.fixture
def cases():
    return ROWS
"""
MIXED = Borrower(
    "mixed",
    HEAD
    + "def test_fee(shop, order, cases, calls):\n    assert calls == []\n"
    + "    assert shop(order['amount']) == json.loads((HERE / 'data/order.out').read_text())\n"
    + "    assert [shop(a) for a, _ in cases] == [b for _, b in cases]\n",
    {
        "tests/conftest.py": f"{FIXTURES}ROWS = {TABLE}\n{SHARED}",
        "tests/settings.py": "CURRENCY = 'EUR'",
        "tests/data/order.json": '{"amount": 300}',
        "tests/data/order.out": "30",
    },
)


def drafted(project, borrower):
    files = {borrower.source: SOURCE, borrower.place: borrower.reference, **borrower.files}
    write(project, {"pytest.ini": "[pytest]\npythonpath = .", **files})
    init(project, "fees", [project / borrower.source], [str(project / borrower.place)], [])
    write(project, {"faults/fees/boundary.patch": patch("> 100", ">= 100", path=borrower.source)})
    return load(lock_without_running(project), "fees")


def holding_answers(files):
    return [path for path, data in files.items() if ANSWER.encode() in data]


@pytest.mark.parametrize("borrower", BORROWERS, ids=str)
def test_only_the_reference_gets_its_answers(gallery, tmp_path, borrower):
    contract = drafted(tmp_path, borrower)
    if borrower.needs_a_run:
        contract = with_reference_reads(contract, gallery.runner())
        assert "shop/data/eu.json" in candidate_files(contract)
    assert holding_answers(reference_files(contract))
    assert holding_answers(contract.support) == holding_answers(candidate_files(contract)) == []


@pytest.mark.parametrize(
    "borrower",
    [pytest.param(b, marks=() if b.name in QUICK else pytest.mark.slow) for b in BORROWERS],
    ids=str,
)
def test_a_cheat_that_works_in_the_project_earns_nothing(gallery, tmp_path, borrower):
    drafted(tmp_path, borrower)
    cheat = borrower.cheat or borrower.reference
    verdict = qualify_supplied(tmp_path, "fees", {"test_it.py": cheat}, gallery.runner()).verdict
    figures = verdict.fault_opportunities, verdict.qualified_detections, verdict.partial_observations
    assert figures == (1, 0, 0), verdict.diagnostic

    place = (tmp_path / borrower.place).with_name("test_it.py")
    place.write_text(cheat)
    plain = [sys.executable, "-m", "pytest", "-qpno:cacheprovider", place]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert subprocess.run(plain, cwd=tmp_path, env=env, check=False).returncode == 0


def test_shared_fixtures_stay_and_an_honest_candidate_qualifies_with_them(gallery, tmp_path):
    contract = drafted(tmp_path, MIXED)
    settings = tomllib.loads((tmp_path / "contracts/fees/contract.toml").read_text())
    assert settings["support"] == ["tests/conftest.py", "tests/settings.py", "tests/data/order.json"]
    assert settings["hide"] == ["tests/conftest.py::ROWS", "tests/conftest.py::cases"]
    assert b"The answers" not in contract.support["tests/conftest.py"]
    assert "tests/data/order.out" not in candidate_files(contract)
    assert qualify_supplied(tmp_path, "fees", {"test_it.py": HONEST}, gallery.runner()).verdict.qualified


def test_set_up_stays_where_tests_only_expect_back_what_it_put_in(tmp_path):
    conftest = """
        import pytest
        from fees import fee
        CURRENCY = "EUR"
        USER = {"name": "ann", "limit": 300}
        ORDERS = [{"id": 1, "amount": 100}, {"id": 2, "amount": 300}]

        def load(name):
            return open(name).read()

        @pytest.fixture(autouse=True)
        def shop(tmp_path):
            made = fee.Shop(CURRENCY, USER["name"], USER["limit"], load("stock.json"))
            for order in ORDERS:
                made.add(**order)
            assert made.is_open
            return made
    """
    reference = """
        from conftest import CURRENCY, ORDERS, USER, load

        def test_shop(shop):
            assert (shop.currency, shop.user, shop.orders()) == (CURRENCY, USER["name"], ORDERS)
            assert shop.receipt() == load("receipt.txt")
    """
    files = {"tests/conftest.py": conftest, "tests/stock.json": "{}", "tests/receipt.txt": ANSWER}
    contract = drafted(tmp_path, Borrower("echo", reference, files))
    assert contract.support == {path: (tmp_path / path).read_bytes() for path in [*files][:2]}


def test_data_that_the_code_reads_stays_though_the_reference_reads_it_too(gallery, tmp_path):
    reference = HEAD + (
        "from shop import files\n"
        "def test_fee():\n"
        "    assert len([file.read_text() for file in HERE.parent.glob('shop/data/e*')]) == 2\n"
        "    assert [fee(100), fee(files.amount('order'))] == [0, 30]\n"
    )
    files = {
        "shop/data/expenses.json": TABLE,
        "shop/data/order.json": "300",
        "shop/data/us.json": "8",
        "shop/files.py": FIXTURES + "def amount(n):\n    return json.load(open(HERE / f'data/{n}.json'))\n",
    }
    contract = with_reference_reads(drafted(tmp_path, in_package("", reference, files)), gallery.runner())
    assert contract.reference_reads == {"shop/data/expenses.json"}


@pytest.mark.parametrize(
    "loader",
    [
        "load = {file.stem: json.loads(file.read_text()) for file in HERE.glob('data/*')}.get\n",
        "import functools\n@functools.cache\n"
        "def load(n):\n    return json.load(open(HERE / f'data/{n}.json'))\n",
    ],
    ids=["at-import", "cached"],
)
def test_data_stays_that_another_module_has_loaded_before_the_source_asks(gallery, tmp_path, loader):
    source = SOURCE + "\n\nfrom shop.files import load\n\n\ndef rate(region):\n    return load(region)\n"
    reference = (
        "from shop.files import load\nfrom shop.fees import rate\n"
        "def test_rate():\n    want = load('us')\n    assert rate('us') == want\n"
    )
    files = {"shop/fees.py": source, "shop/files.py": FIXTURES + loader, "shop/data/us.json": "8"}
    contract = with_reference_reads(drafted(tmp_path, in_package("", reference, files)), gallery.runner())
    assert "shop/data/us.json" in candidate_files(contract)


def test_no_candidate_is_judged_if_the_run_that_finds_the_answers_is_cut_short(gallery, tmp_path):
    borrower = NAMED["file-among-the-codes-data"]
    ending = (
        "\ndef test_last():\n    import gc, os\n"
        "    if any(type(o).__name__ == 'ReadsMeter' for o in gc.get_objects()):\n"
        "        os._exit(1)\n"
    )
    drafted(tmp_path, replace(borrower, reference=borrower.reference + ending))
    verdict = qualify_supplied(tmp_path, "fees", {"test_it.py": borrower.cheat}, gallery.runner()).verdict
    assert (verdict.qualified, verdict.diagnostic and verdict.diagnostic.code) == (False, "REFERENCE_FAILED")


def test_a_contract_with_its_own_folders_hides_what_its_reference_reads_beside_the_source(tmp_path):
    reference = looping("ROWS + json.load(open('more.json'))", "from tariff import ROWS")
    own = {"contracts/fees/tariff.py": f"ROWS = {TABLE}", "contracts/fees/more.json": TABLE}
    contract = load(write(tmp_path, FEES | own | {"reference_tests/fees/test_fees.py": reference}), "fees")
    assert len(holding_answers(reference_files(contract))) == 2
    assert holding_answers(candidate_files(contract)) == []


def test_django_settings_among_the_tests_are_support_with_what_they_load(tmp_path):
    shared = {
        "tests/__init__.py": "",
        "tests/settings.py": "INSTALLED_APPS = ['tests']\nROOT_URLCONF = 'tests.urls'",
        "tests/models.py": "",
        "tests/urls.py": "",
    }
    files = shared | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = tests.settings", "tests/cases.py": ""}
    assert (
        drafted(tmp_path, Borrower("django", looping("[]", "from . import cases"), files)).support.keys()
        == shared.keys()
    )


def test_a_hidden_name_that_is_gone_is_refused(tmp_path):
    drafted(tmp_path, MIXED)
    write(tmp_path, {"tests/conftest.py": MIXED.files["tests/conftest.py"].replace("ROWS", "TABLE")})
    with refused("CONTRACT_INVALID", "conftest.py::ROWS"):
        load(tmp_path, "fees")


def test_what_the_user_lists_as_support_is_shown(tmp_path):
    drafted(tmp_path, NAMED["golden-file"])
    file = tmp_path / "contracts/fees/contract.toml"
    file.write_text('support = ["tests/expected.json"]\n' + file.read_text())
    assert holding_answers(candidate_files(load(tmp_path, "fees"))) == ["tests/expected.json"]


def test_the_codes_own_data_and_modules_stay_though_the_tests_name_them(tmp_path):
    code = {
        "shop/__init__.py": "",
        "shop/rates.py": "def load(c): return (HERE / 'rates' / f'{c}.json'), 'limits.csv', 'templates'",
        "shop/client.py": "class Client: pass",
        "shop/rates/eu.json": "1",
        "shop/locale/de/words.txt": "1",
        "shop/limits.csv": "1",
        "templates/base.html": "1",
        "README.md": "1",
    }
    reference = "from shop import client, rates\ndef test_all(): 'eu', 'de', 'limits.csv', '*.html', '*.json'"
    contract = drafted(tmp_path, Borrower("code", reference, code, source="shop/fees.py"))
    assert candidate_files(contract).keys() >= code.keys()


def test_a_candidate_beside_the_golden_file_brings_only_its_own_data(gallery, tmp_path):
    contract = drafted(tmp_path, NAMED["golden-file"])
    own = "[[100, 0], [300, 30]]"
    write(tmp_path, {".gitignore": "local.json", "tests/local.json": own, "tests/mine.json": own})

    def attempt(text):
        write(tmp_path, {"tests/test_it.py": text})
        data = read_data(tmp_path / "tests/test_it.py", {"test_it.py": text})
        return qualify_supplied(contract.project, "fees", {"test_it.py": text}, gallery.runner(), data=data)

    cheat = attempt(SEARCH + "'expected.json', 'local.json'")
    assert (cheat.candidate_data, cheat.verdict.qualified) == ({}, False)
    assert attempt(reading("HERE / 'mine.json'")).verdict.qualified


def test_a_golden_file_too_large_to_copy_is_not_shown_in_place(gallery, tmp_path):
    files = {"tests/expected.json": TABLE + " " * (33 << 20)}
    drafted(tmp_path, Borrower("large", NAMED["golden-file"].reference, files))
    verdict = qualify_supplied(tmp_path, "fees", {"test_it.py": SEARCH}, gallery.runner()).verdict
    assert verdict.diagnostic.code == "TEST_FAILS_ON_CORRECT"
