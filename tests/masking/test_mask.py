import base64
import json
import reprlib
from urllib.parse import quote

import pytest

from pytest_xcb.masking import MASK, Mask, is_secret_name
from pytest_xcb.project.model import Project
from pytest_xcb.project.secret_values import with_secrets_replaced
from pytest_xcb.project.settings import ProjectSettings
from tests.support.contracts import write

KEY = "MADEUP-k9/é\\Zq7-0123456789-abcdefghijklmnop"
HOST = "made up host.internal"


@pytest.mark.parametrize(
    "shown",
    [
        KEY,
        repr(KEY),
        ascii(KEY),
        repr(KEY.encode()),
        json.dumps(repr(KEY)),
        quote(KEY),
        KEY.upper(),
        KEY[3:],
        KEY[15:23],
        reprlib.repr(KEY),
        f"'{KEY[:5]}...{KEY[-4:]}'",
        *(base64.b64encode(f"{user}:{KEY}".encode()).decode() for user in ("a", "ab", "abc")),
    ],
)
def test_a_credential_is_masked_however_it_is_shown(shown):
    masked = Mask({KEY: True}).in_output(f"got {shown}!")
    assert masked.startswith("got ") and masked.endswith("!") and MASK in masked
    assert len(masked.replace(MASK, "")) <= len("got !") + 11


def test_another_value_is_masked_whole_or_cut_and_its_words_are_left():
    mask = Mask({HOST: False})
    assert (
        mask.in_output(f"{HOST}, made up...ernal, host.internal") == f"{MASK}, {MASK}...{MASK}, host.internal"
    )
    assert mask.in_code(f"x = {HOST!r}, 'made up...'") == f"x = '{MASK}', 'made up...'"


def test_names():
    secret = ["STRIPE_KEY", "dbPassword", "api-token", "PGPASSWORD", "SENTRY_DSN", "apikey", "MYSQL_PWD"]
    plain = ["KEYBOARD", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "PATH", "bypass", "monkey"]
    assert list(filter(is_secret_name, secret + plain)) == secret


def test_what_counts_as_a_secret(tmp_path):
    local = '''
        """A docstring."""
        import os
        ENGINE = "django.db.backends.postgresql"
        DATABASE = {"PASSWORD": "postgres", "HOSTNAME": "db.made.up"}  # was old-made-up-1
        KEY = os.environ.get("SOME_VARIABLE", b"made-up-bytes")
    '''
    files = {
        ".gitignore": "local.py\nscratch.py\naccount.json\nout.log",
        "app.py": "import local\nDEFAULT = 'django.db.backends.postgresql'",
        "local.py": local,
        "scratch.py": "print('never imported'); TOKEN = 'made-up-unused'",
        "account.json": '{"user": "some body", "api_token": "made-up-json"}',
        "out.log": "test_sha256_of_nothing passed",
        ".env": "export MAIL_PASSWORD=made up; words\n",
    }
    shell = {"CI_TOKEN": "made-up-shell", "EDITOR": "editor", "DB": "pg://u:made%40up@h/d", "PWD": "/gone/x"}
    settings = ProjectSettings(env={"REGION": "made-up-named", "MODE": "test"}, shell=shell)
    project = Project.read(write(tmp_path, files), settings)
    assert {secret.value for secret in project.secrets} == {
        *("db.made.up", "made-up-bytes", "made-up-unused", "made-up-json", "made up; words"),
        *("made-up-shell", "made%40up", "made@up", "made-up-named"),
    }
    masks = {secret.value: MASK for secret in project.secrets}
    cleaned = with_secrets_replaced(project.files, project.secrets, masks)
    assert [path for path in files if b"made" in cleaned[path]] == []
    compile(cleaned["local.py"], "local.py", "exec")
