"""Finding the executable, refusing bad options for free, and drift."""

import hashlib
import os
import platform
import shutil
import sys

import pytest

from pytest_xcb.agents.common import binary, drift
from pytest_xcb.agents.common.binary import file_digest, find_binary
from pytest_xcb.agents.common.options import check_endpoint
from pytest_xcb.diagnostics import XcbError
from tests.agents.roleplay import invoke, session_for
from tests.agents.scripted import script
from tests.support import vendors
from tests.support.accounts import raises

pytestmark = pytest.mark.usefixtures("home")

NODE_ARCH, RUST_ARCH = (
    ("arm64", "aarch64") if platform.machine() in ("arm64", "aarch64") else ("x64", "x86_64")
)
NPM_FILES = {
    "codex": (
        "@openai/codex/bin/codex.js",
        f"@openai/codex-{sys.platform}-{NODE_ARCH}/vendor/{RUST_ARCH}-some-os/bin/codex",
    ),
    "claude": (
        "@anthropic-ai/claude-code/bin/claude.exe",
        f"@anthropic-ai/claude-code-{sys.platform}-{NODE_ARCH}/claude",
    ),
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the files that the drift check watches, in the place of the real ones."""
    copy = tmp_path / "package"
    for folder in ("agents", "roles"):
        shutil.copytree(drift.PACKAGE / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(drift.PACKAGE / "vendors.py", copy)
    monkeypatch.setattr(drift, "PACKAGE", copy)
    return copy


def program(path, content=b"\0compiled"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)
    return path


def test_a_link_on_the_path_leads_to_the_native_file(provider):
    assert find_binary(provider).path == vendors.binary(provider).resolve()


@pytest.mark.parametrize("nested", [False, True])
def test_npms_launcher_and_a_shim_before_it_lead_to_the_native_file(provider, nested, tmp_path):
    modules, (launcher_name, native_name) = tmp_path / "node_modules", NPM_FILES[provider]
    launcher = program(modules / launcher_name, b"#!/usr/bin/env node\n")
    native = program((launcher.parents[1] / "node_modules" if nested else modules) / native_name)
    shim = program(
        modules / ".bin" / provider, f'#!/bin/sh\nexec node "$basedir/../{launcher_name}"'.encode()
    )
    assert find_binary(provider, str(launcher)).path == native
    assert find_binary(provider, str(shim.relative_to(tmp_path)), tmp_path).path == native


def test_the_program_behind_a_wrapper_script_is_watched_too(tmp_path):
    native = program(tmp_path / "store" / "real")
    wrapper = program(tmp_path / "wrapper", f'#!/bin/sh\nexec {native} "$@"\n'.encode())
    session = session_for("codex", executable=str(wrapper))
    assert session.drift() is None
    native.write_bytes(b"\0replaced")
    assert session.drift().code == "EXECUTABLE_DRIFTED"


def test_a_digest_is_remembered_but_no_change_is_missed(tmp_path, monkeypatch):
    path = program(tmp_path / "cli", b"one")
    before = path.stat()
    with monkeypatch.context() as patch:
        patch.setattr(binary, "_SETTLED_NS", -(10**12))
        assert file_digest(path) == hashlib.sha256(b"one").hexdigest()
        patch.setattr(hashlib, "file_digest", None)
        assert file_digest(path) == hashlib.sha256(b"one").hexdigest()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"two")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file_digest(path) == hashlib.sha256(b"two").hexdigest()


def test_an_update_that_moves_the_link_is_drift_and_stops_the_next_role(tmp_path):
    options = script(tmp_path, "claude")
    (link := tmp_path / "link").symlink_to(options["executable"])
    session = session_for("claude", **options | {"executable": str(link)})
    assert invoke(session).code is None
    link.unlink()
    link.symlink_to(program(tmp_path / "newer"))
    played = invoke(session, "author")
    assert (played.code, played.answered.rejection.cause, played.launches) == (
        "EXECUTABLE_DRIFTED",
        "drift",
        0,
    )
    link.unlink()
    link.symlink_to(options["executable"])
    assert session.drift().code == "EXECUTABLE_DRIFTED"


@pytest.mark.parametrize(("when", "launches"), [("on_version", 0), ("on_role", 1)])
def test_a_change_of_the_executable_within_a_role_is_drift(provider, tmp_path, when, launches):
    change = "open(__file__, 'a').write('#')" + ("; answer()" if when == "on_role" else "")
    played = invoke(session_for(provider, **script(tmp_path, provider, **{when: change})))
    assert (played.code, played.launches) == ("EXECUTABLE_DRIFTED", launches)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("agents/codex/audit.py", "ADAPTER_DRIFTED"),
        ("agents/common/new.py", "ADAPTER_DRIFTED"),
        ("agents/session.py", "ADAPTER_DRIFTED"),
        ("vendors.py", "ADAPTER_DRIFTED"),
        ("roles/request.py", "SCHEMA_DRIFTED"),
        ("roles/__pycache__/new.pyc", None),
    ],
)
def test_a_change_of_the_adapter_or_the_schemas_is_drift(name, code, package, tmp_path):
    session = session_for("codex", **script(tmp_path, "codex"))
    program(package / name, b"changed")
    assert invoke(session).code == code


@pytest.mark.parametrize(
    ("name", "code"),
    [("agents", "ADAPTER_DRIFTED"), ("vendors.py", "ADAPTER_DRIFTED"), ("roles", "SCHEMA_DRIFTED")],
)
def test_a_watched_path_that_is_missing_does_not_pass_as_unchanged(name, code, package):
    (package / name).rename(package / "moved")
    with raises(code):
        session_for("codex")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"executable": "no-such-cli"}, "CLI_NOT_FOUND"),
        ({"executable": "/"}, "CLI_NOT_FOUND"),
        ({"executable": "a\0b"}, "CLI_NOT_FOUND"),
        ({"account": "nobody"}, "ACCOUNT_UNKNOWN"),
        ({"endpoint": ""}, "ENDPOINT_INVALID"),
        *(({"model": text}, "PROVIDER_OPTION_INVALID") for text in ("", "--tools", 'a"b', "a b", "a\n")),
        ({"effort": "huge"}, "PROVIDER_OPTION_INVALID"),
        ({"timeout_ms": 0}, "PROVIDER_OPTION_INVALID"),
        ({"max_answer_bytes": -1}, "PROVIDER_OPTION_INVALID"),
    ],
)
def test_bad_setup_is_refused_when_the_session_is_made(provider, options, code):
    with pytest.raises(XcbError) as refusal:
        session_for(provider, **options)
    assert refusal.value.diagnostic.code == code


@pytest.mark.parametrize(
    "text",
    [
        "127.0.0.1:8080",
        "ftp://127.0.0.1",
        "http://",
        "http://127.0.0.1:8080/v1",
        "http://user:CANARY@127.0.0.1",
        "http://127.0.0.1?key=CANARY",
        "http://127.0.0.1#x",
        "http://127.0.0.1:0",
        "http://127.0.0.1:65536",
        "http://127.0.0.1\n",
    ],
)
def test_an_endpoint_is_an_origin_only_and_is_never_quoted(text):
    with pytest.raises(XcbError) as refusal:
        check_endpoint(text)
    assert "CANARY" not in str(refusal.value.diagnostic)


def test_an_origin_has_one_spelling():
    assert check_endpoint("HTTP://LocalHost:8080/") == "http://localhost:8080"
    assert check_endpoint("https://[::1]") == "https://[::1]"


def test_the_suite_refuses_a_vendor_binary_outside_a_namespace_that_it_could_have(monkeypatch):
    monkeypatch.setattr(vendors, "only_loopback", lambda: False)
    monkeypatch.setattr(vendors, "_could_leave_the_network", lambda: True)
    with pytest.raises(pytest.fail.Exception):
        vendors.binary("codex")
