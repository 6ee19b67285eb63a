"""Both vendors' real CLIs under the installed hook. Every reply is scripted; no model is involved."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import vendors
from tests.support.contracts import commit
from tests.support.standin import Call, StandIn, Text

PROJECT = {"pytest.ini": "", "shop/fees.py": "", "test_start.py": "def test_start():\n    import shop.fees\n"}
SOURCE = "def is_free(amount):\n    return not amount\n"
TEST = "from shop.free import *\n\ndef test_free():\n    assert (is_free(0), is_free(1)) == (True, False)\n"
CODEX_CONFIG = """\
model = "gpt-5.5"
model_provider = "standin"
[model_providers.standin]
name = "standin"
base_url = "{url}/v1"
wire_api = "responses"
[features]
enable_request_compression = false
[projects."{project}"]
trust_level = "trusted"
"""


def writing(vendor, file, text):
    if vendor == "claude":
        return Call("Write", {"file_path": str(file), "content": text})
    return Call(
        "exec_command", {"cmd": f"printf %s {shlex.quote(text)} > {file.name}", "workdir": str(file.parent)}
    )


def command_for(vendor, home, project, url):
    if vendor == "claude":
        env = {"ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_OAUTH_TOKEN": vendors.SECRET}
        return ["claude", "-p", "--permission-mode", "acceptEdits", "Add is_free."], env | {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"
        }
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=url, project=project))
    # The flag stands for the user's approval of the hook, which needs a terminal.
    return ["codex", "exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write", "Add is_free."], {}


@pytest.mark.parametrize("vendor", vendors.PROVIDERS)
def test_the_agent_is_blocked_adds_a_test_and_is_let_go(vendor, tmp_path, monkeypatch):
    home, project = vendors.install(monkeypatch, tmp_path), tmp_path.resolve() / "project"
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    commit(project, "Start", PROJECT)
    subprocess.run(["xcb", "integrate", vendor], cwd=project, check=True, capture_output=True)
    commit(project, "Add the hook", {})
    script = [
        writing(vendor, project / "shop/free.py", SOURCE),
        Text("Done."),
        writing(vendor, project / "test_free.py", TEST),
        Text("Done, with a test."),
    ]
    with StandIn(script) as server:
        argv, env = command_for(vendor, home, project, server.url)
        argv[0] = vendors.binary(vendor)
        done = subprocess.run(
            argv, cwd=project, env=os.environ | env, input="", capture_output=True, text=True
        )
    assert (done.returncode, done.stdout.strip()) == (0, "Done, with a test."), done.stderr
    told = ["shop/free.py:2: Not run by any test" in request.text for request in server.requests]
    assert told == [False, False, True, True]
    assert "xcb-gate" in server.requests[0].text, "the agent knows the skill"
    # It was let go by a gate that passed, and not by an error.
    assert subprocess.run(["pytest", "--xcb-since", "HEAD"], cwd=project, capture_output=True).returncode == 0
