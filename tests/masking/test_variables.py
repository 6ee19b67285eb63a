"""An inherited variable's value is never stored, however ordinary it and its name look."""

import sqlite3
import zlib
from contextlib import closing

import pytest

from pytest_xcb.masking import VariableNames
from tests.support.applications import Application
from tests.support.trees import write

TESTS = """
import os, pytest
from fees import fee

@pytest.mark.parametrize("tenant", [os.environ["TENANT"]])
def test_fee(tenant):
    assert not os.path.exists(tenant + ".json") and not os.path.exists(os.environ["ARCHIVE"] + "/x")
    assert fee(50) == 5, " ".join(os.environ[name] for name in ("OWNER", "ARCHIVE", "MODE", "STAGE", "TERM"))
"""


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("'Zoë Example' or 'Zo\\xeb Example'", "'${OWNER}' or '${OWNER}'"),
        ("'Zoë Ex...ample'", "'${OWNER}...${OWNER}'"),
        ("/srv/madeup/rates in /srv/madeup:/usr/bin", "${DATA}/rates in ${PATH}"),
        ("/usr/bin/git", "/usr/bin/git"),
        ("100000 != 1000000", "${SIZE} != 1000000"),
        ("runner_1 has runners", "${USER}_1 has runners"),
    ],
)
def test_a_value_gives_way_to_its_name(text, stored):
    values = {"OWNER": "Zoë Example", "DATA": "/srv/madeup", "PATH": "/srv/madeup:/usr/bin"}
    assert VariableNames(values | {"SIZE": "100000", "USER": "runner"}).in_output(text) == stored


def test_no_report_receipt_or_cache_has_it(tmp_path):
    app = Application(tmp_path)
    write(
        app.root,
        {"fees.py": "def fee(total):  # in production\n    return total // 10\n", "test_it.py": TESTS},
    )
    shell = {"TENANT": "madeupinc", "OWNER": "Madeup Person", "ARCHIVE": "/srv/madeup files"}
    app.pytest("--xcb-mutate=fees.py", **shell, MODE="production", STAGE="dev", TERM="xterm-256color")
    (cache,) = app.root.rglob("*.sqlite")
    with closing(sqlite3.connect(cache)) as database:
        cached = [zlib.decompress(row[-1][32:]) for row in database.execute("SELECT * FROM entries")]
    stored = b"\n".join([*cached, *(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())])
    assert b"madeup" not in stored.lower()
    assert b"test_fee[${TENANT}]" in stored and b"TENANT\\u0000.json" in stored
    assert b"${OWNER} ${ARCHIVE} production dev xterm-256color" in stored
