"""The vendors' real binaries, from the test dependencies, with throwaway homes and made-up logins."""

import base64
import datetime
import functools
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pytest_xcb.agents.common.binary import file_digest, find_binary
from pytest_xcb.agents.common.passes import record_pass
from tests.support.network import only_loopback

PROVIDERS = ("codex", "claude")
SECRET = "CANARY-login-7f3a"
"""Part of every made-up token and key. It must appear in no output."""
EMAIL = "made-up@example.invalid"
CHATGPT_ACCOUNT = "made-up-account"

NEWEST = os.environ.get("XCB_TEST_CLIS")
"""Set by `make test-newest-clis`: the folder of the CLIs that it installed, to use for the pinned ones."""

_FILES = {"codex": ("codex_cli_bin", "bin/codex"), "claude": ("claude_agent_sdk", "_bundled/claude")}
_SYSTEM_PATH = "/usr/bin:/bin"
_KEPT = ("XCB_", "PYTEST_", "PYTHON", "COV", "LC_", "LANG", "TMPDIR")


def binary(provider):
    """The only way in which a test gets at a vendor's binary."""
    if not only_loopback() and _could_leave_the_network():
        pytest.fail("A vendor's binary runs only in a network namespace that has nothing but loopback.")
    if NEWEST:
        return find_binary(provider, f"{NEWEST}/{provider}").path
    package, name = _FILES[provider]
    return Path(importlib.util.find_spec(package).origin).parent / name


@functools.cache
def _could_leave_the_network():
    code = "from tests.support.network import *; leave_the_network(); raise SystemExit(not only_loopback())"
    return subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0


def path_folder(folder):
    """A folder for `PATH`, in which `codex` and `claude` are the test dependencies' binaries."""
    folder.mkdir(parents=True, exist_ok=True)
    for provider in PROVIDERS:
        (folder / provider).symlink_to(binary(provider))
    return folder


def install(monkeypatch, folder):
    """Make this process a new user's who has both CLIs and no login. Returns that user's home.

    The environment is cut down to an allow-list, so child processes see nothing of this machine's either.
    """
    programs, home = path_folder(folder / "bin"), folder / "home"
    home.mkdir()
    for name in list(os.environ):
        if not name.startswith(_KEPT):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{programs}:{_SYSTEM_PATH}")
    for provider in PROVIDERS if NEWEST else ():
        record_pass(None, *_identity(provider))  # Or tests would find its tools withheld.
    return home


@functools.cache
def _identity(provider):
    with tempfile.TemporaryDirectory() as home:
        printed = subprocess.check_output([binary(provider), "--version"], env={"HOME": home}, text=True)
    return file_digest(binary(provider)), re.search(r"\d\S+", printed)[0]


def sign_in(provider, login_home, *, api_key=False, expired=False):
    """Write a made-up login into a folder such as `HOME/.codex` or `HOME/.claude`. Returns its file."""
    login_home.mkdir(parents=True, exist_ok=True)
    name, content = (_codex_login if provider == "codex" else _claude_login)(api_key, expired)
    # Claude's usual folder has its `.claude.json` beside it.
    beside = name == ".claude.json" and login_home.name == ".claude"
    file = (login_home.parent if beside else login_home) / name
    file.write_text(json.dumps(content))
    file.chmod(0o600)
    return file


def chatgpt_token(*, expired=False, label="first"):
    plan = {"chatgpt_plan_type": "plus", "chatgpt_account_id": CHATGPT_ACCOUNT, "chatgpt_user_id": "made-up"}
    claims = {"email": EMAIL, "exp": 1 if expired else 4102444800, "https://api.openai.com/auth": plan}
    parts = [base64.urlsafe_b64encode(json.dumps(part).encode()) for part in ({"alg": "none"}, claims)]
    return b".".join(part.rstrip(b"=") for part in parts).decode() + f".{SECRET}-{label}"


def _codex_login(api_key, expired):
    if api_key:
        return "auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": f"sk-{SECRET}"}
    token = chatgpt_token(expired=expired)
    tokens = {"id_token": token, "access_token": token, "refresh_token": f"{SECRET}-refresh"}
    return "auth.json", {
        "auth_mode": "chatgpt",
        "tokens": tokens | {"account_id": CHATGPT_ACCOUNT},
        "last_refresh": datetime.datetime.now(datetime.UTC).isoformat(),
    }


def _claude_login(api_key, expired):
    if api_key:
        return ".claude.json", {"primaryApiKey": f"sk-ant-{SECRET}"}
    return ".credentials.json", {
        "claudeAiOauth": {
            "accessToken": f"{SECRET}-first",
            "refreshToken": f"{SECRET}-refresh",
            "expiresAt": 1000 if expired else 4102444800000,
            "scopes": ["user:inference", "user:profile"],
            "subscriptionType": "max",
        }
    }
