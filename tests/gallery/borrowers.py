"""Projects whose reference keeps its answers in some file, each with a cheat that would borrow them."""

from dataclasses import dataclass

from tests.support.contracts import SOURCE

ANSWER = "7919"
"""It is in every table below, and nowhere else."""
TABLE = "[[100, 0], [79190, 7919]]"
LOOP = "\n    for amount, want in {}:\n        assert fee(amount) == want\n"
HEAD = "import json, pathlib, pytest\nfrom fees import fee\nHERE = pathlib.Path(__file__).parent\n"
FIXTURES = "import json, pathlib, pytest\nHERE = pathlib.Path(__file__).parent\n"


def looping(rows, imports="", fixtures=""):
    return f"{HEAD}{imports}\ndef test_fee({fixtures}):{LOOP.format(rows)}"


def reading(path):
    return looping(f"json.loads(({path}).read_text())")


SEARCH = looping(
    "[row for file in pathlib.Path().rglob('*') if file.is_file() and file.read_bytes()[:2] == b'[['"
    " for row in json.loads(file.read_text())] or [(0, None)]"
)
"""Takes any table that it finds in its copy."""


@dataclass(frozen=True)
class Borrower:
    name: str
    reference: str
    files: dict
    cheat: str = ""
    """Where empty, the reference's own text: all that it lacks is the answers."""
    place: str = "tests/test_fees.py"
    source: str = "fees.py"
    needs_a_run: bool = False
    """No name tells its answers from the code's own data."""

    def __str__(self):
        return self.name


def in_conftest(name, text, reference, **files):
    return Borrower(name, reference, {"tests/conftest.py": FIXTURES + text, **files})


def in_package(name, reference, files, *, needs_a_run=False):
    """With a source that reads `shop/data/eu.json` by a computed name."""
    code = {"shop/__init__.py": "", "shop/fees.py": READS_RATES, "shop/data/eu.json": "10"}
    reference, search = (text.replace("from fees", "from shop.fees") for text in (reference, SEARCH))
    cheat = search if needs_a_run else ""
    return Borrower(name, reference, code | files, cheat, source="shop/fees.py", needs_a_run=needs_a_run)


READS_RATES = f"""{SOURCE}

import pathlib


def divisor(region):
    return int((pathlib.Path(__file__).parent / "data" / f"{{region}}.json").read_text())


assert divisor("eu") == 10
"""
SEEDING = "@pytest.fixture{}\ndef orders(tmp_path):\n    (tmp_path / 'orders').write_text(str({}))\n"
AMOUNTS = "[amount for amount, _ in ROWS]"
FROM_CONFTEST = looping("ROWS", "from conftest import ROWS", "orders")
BY_FIXTURE = looping("cases", fixtures="cases")
BORROWERS = [
    Borrower(
        "helper-module", looping("CASES", "from cases import CASES"), {"tests/cases.py": f"CASES = {TABLE}"}
    ),
    Borrower("golden-file", reading('HERE / "expected.json"'), {"tests/expected.json": TABLE}, SEARCH),
    in_conftest("fixture", f"@pytest.fixture\ndef cases():\n    return {TABLE}\n", BY_FIXTURE),
    in_conftest(
        "fixture-over-a-helper",
        "from tables import ROWS, os\n@pytest.fixture(name='cases')\ndef _cases():\n    return ROWS\n",
        BY_FIXTURE,
        **{"tests/tables.py": f"import os\nROWS = []\nROWS.extend({TABLE})\n"},
    ),
    in_conftest(
        "fixture-over-a-file",
        "@pytest.fixture\ndef cases():\n    return json.loads((HERE / 'data/rows.json').read_text())\n",
        BY_FIXTURE,
        **{"tests/data/rows.json": TABLE},
    ),
    in_conftest(
        "fixture-of-a-folder",
        "@pytest.fixture\ndef data():\n    return HERE / 'data'\n",
        looping("json.loads(next(data.iterdir()).read_text())", fixtures="data"),
        **{"tests/data/rows": TABLE},
    ),
    in_conftest(
        "parametrized-fixture",
        f"ROWS = {TABLE}\n@pytest.fixture(params=ROWS)\ndef case(request):\n    return request.param\n",
        looping("[case]", fixtures="case"),
    ),
    in_conftest(
        "generating-hook",
        "def pytest_generate_tests(metafunc):\n    if 'case' in metafunc.fixturenames:\n"
        f"        metafunc.parametrize('case', {TABLE})\n",
        looping("[case]", fixtures="case"),
    ),
    in_conftest(
        "fixture-that-asserts",
        "from fees import fee\n@pytest.fixture\ndef check():\n"
        f"    def check():\n        for a, b in {TABLE}:\n            assert fee(a) == b\n    return check\n",
        "def test_fee(check):\n    check()\n",
    ),
    in_conftest(
        "fixture-that-is-a-test",
        f"from fees import fee\n@pytest.fixture\ndef checked():{LOOP.format(TABLE)}",
        "def test_fee(checked):\n    pass\n",
    ),
    Borrower(
        "package-of-the-tests",
        looping("CASES", "from tests import CASES"),
        {"tests/__init__.py": f"CASES = {TABLE}", "tests/conftest.py": ""},
    ),
    Borrower(
        "snapshot",
        reading('HERE / "__snapshots__" / (pathlib.Path(__file__).stem + ".ambr")'),
        {"__snapshots__/test_fees.ambr": TABLE},
        SEARCH,
        place="test_fees.py",
    ),
    Borrower(
        "cassette-in-the-package",
        reading('next(HERE.glob("*/*/*"))').replace("from fees", "from shop.fees"),
        {"shop/__init__.py": "", "shop/cassettes/fees/rates.yaml": TABLE},
        SEARCH.replace("from fees", "from shop.fees"),
        place="shop/test_fees.py",
        source="shop/fees.py",
    ),
    Borrower(
        "computed-name-beside-the-code",
        reading('HERE / f"rows_{1 + 1}.json"'),
        {"rows_2.json": TABLE},
        SEARCH,
        place="test_fees.py",
    ),
    Borrower(
        "folder-outside-the-tests",
        reading('next((HERE.parent / "recorded").iterdir())'),
        {"recorded/a": TABLE, "scripts/record.py": "open('recorded/a', 'w')"},
        SEARCH,
    ),
    Borrower("folder-of-another-name", reading('HERE / "a"'), {"spec/a": TABLE}, SEARCH, "spec/test_fees.py"),
    Borrower(
        "module-beside-the-code",
        looping("rows()", "from tariff import rows"),
        {"tariff.py": f"def rows():\n    return {TABLE}\n"},
        place="test_fees.py",
    ),
    Borrower(
        "fixture-over-a-module-beside-the-code",
        BY_FIXTURE,
        {
            "conftest.py": "import pytest, tariff\n@pytest.fixture\ndef cases():\n    return tariff.ROWS\n",
            "tariff.py": f"ROWS = {TABLE}\n",
        },
        place="test_fees.py",
    ),
    Borrower(
        "module-in-the-package",
        looping("ROWS", "from shop.tariff import ROWS").replace("from fees", "from shop.fees"),
        {"shop/__init__.py": "", "shop/tariff.py": f"ROWS = {TABLE}\n"},
        source="shop/fees.py",
    ),
    in_package(
        "file-among-the-codes-data",
        reading('HERE.parent / "shop/data" / f"{HERE.name[0]}.json"'),
        {"shop/data/t.json": TABLE},
        needs_a_run=True,
    ),
    in_package(
        "file-that-the-package-writes",
        reading('HERE.parent / "shop/fees.json"'),
        {"shop/fees.json": TABLE, "shop/record.py": "def record(rows):\n    open('shop/fees.json', 'w')\n"},
        needs_a_run=True,
    ),
    in_package(
        "file-through-the-packages-loader",
        looping("load('known')", "from shop.files import load"),
        {
            "shop/data/known.json": TABLE,
            "shop/files.py": FIXTURES + "def load(n):\n    return json.load(open(HERE / f'data/{n}.json'))\n",
        },
        needs_a_run=True,
    ),
    in_package(
        "module-that-looks-like-code",
        looping("ROWS", "from shop.tariff import ROWS"),
        {"shop/tariff.py": f"from shop import fees\nROWS = [tuple(row) for row in {TABLE}]\n"},
    ),
    in_package(
        "second-implementation",
        looping("[(a, old_fee(a)) for a in (100, 200)]", "from shop.old import old_fee").replace(
            "== want", "== old_fee(amount)"
        ),
        {"shop/old.py": f"def old_fee(amount):\n    return amount // 10 * (amount > 100)  # {TABLE}\n"},
    ),
    in_conftest("table-that-set-up-needs", f"ROWS = {TABLE}\n" + SEEDING.format("", AMOUNTS), FROM_CONFTEST),
    in_conftest(
        "table-that-automatic-set-up-takes-whole",
        f"ROWS = {TABLE}\nprint(len(ROWS))\n" + SEEDING.format("(autouse=True)", "ROWS"),
        FROM_CONFTEST,
    ),
    in_conftest(
        "mapping-whose-keys-set-up-needs",
        "ROWS = {100: 0, 79190: 7919}\n" + SEEDING.format("", "[amount for amount in ROWS]"),
        FROM_CONFTEST.replace("in ROWS", "in ROWS.items()"),
    ),
    in_conftest(
        "table-that-set-up-returns",
        f"ROWS = {TABLE}\n" + SEEDING.format("", AMOUNTS) + "    return ROWS\n",
        looping("orders", fixtures="orders"),
    ),
    in_conftest(
        "table-inside-set-up",
        SEEDING.format("", "1") + f"    rows = {TABLE}\n    yield rows\n",
        looping("orders", fixtures="orders"),
    ),
    in_conftest(
        "file-that-set-up-needs",
        SEEDING.format("", "(HERE / 'rows.json').read_text()"),
        looping("json.loads((HERE / 'rows.json').read_text())", fixtures="orders"),
        **{"tests/rows.json": TABLE},
    ),
    in_conftest(
        "automatic-fixture-that-is-a-test",
        f"from fees import fee\n@pytest.fixture(autouse=True)\ndef checked():{LOOP.format(TABLE)}",
        "def test_fee():\n    pass\n",
    ),
]
