"""A scripted executable, for what no server can make a real CLI do."""

import json
import sys

from pytest_xcb.vendors import VENDORS
from tests.agents.roleplay import GOOD
from tests.agents.streams import HEALTHY, encode

ENDPOINT = "http://127.0.0.1:9"
"""Never contacted: the script opens no connection."""

_SCRIPT = """#!{python} -S
import os, signal, sys, time
arguments = sys.argv[1:]
root = os.path.dirname(os.getcwd())

def answer(response={response!r}):
    if "-o" in arguments and response is not None:
        with open(arguments[arguments.index("-o") + 1], "w") as file:
            file.write(response)
    os.write(1, {stream!r})

if arguments == ["--version"]:
    {on_version}
    print({version!r})
elif arguments[0] == "debug":
    print('{{"models": [{{"slug": "scripted"}}]}}')
else:
    {on_role}
"""


def script(folder, provider, on_role="answer()", on_version="pass", version=None):
    """Write the executable, and return the options that make a session use it."""
    version = version or VENDORS[provider].tested_builds[-1]
    path = folder / f"scripted-{provider}"
    text = _SCRIPT.format(
        python=sys.executable,
        response=json.dumps(GOOD),
        stream=encode(HEALTHY[provider]()),
        version=f"codex-cli {version}" if provider == "codex" else f"{version} (Claude Code)",
        on_role=on_role.replace("\n", "\n    "),
        on_version=on_version,
    )
    path.write_text(text)
    path.chmod(0o755)
    return {"executable": str(path), "endpoint": ENDPOINT}
