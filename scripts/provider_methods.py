"""Regenerates provider-methods.json, which accounts for every method of the two pinned protocols.

    python scripts/provider_methods.py codex             # from the test dependency's binary
    python scripts/provider_methods.py claude TARBALL    # from the TypeScript SDK's typings

TARBALL comes from `npm pack @anthropic-ai/claude-agent-sdk@VERSION`.

With `--check` it changes nothing, and fails if that side of the file is out of date.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from pytest_xcb.agents.claude.methods import CLAUDE_METADATA, CLAUDE_TURN
from pytest_xcb.agents.codex.app_server_audit import NOTICES
from pytest_xcb.agents.codex.methods import CODEX_METADATA, CODEX_TOOL_CALL, CODEX_TURN

FILE = Path(__file__).parents[1] / "provider-methods.json"

# The control request that gives what each method of `Query` gives. No other method has a counterpart here.
QUERY_CONTROLS = {
    "interrupt": "interrupt",
    "initializationResult": "initialize",
    "supportedCommands": "initialize",
    "supportedModels": "initialize",
    "supportedAgents": "initialize",
    "accountInfo": "initialize",
    "mcpServerStatus": "mcp_status",
    "getContextUsage": "get_context_usage",
    "usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET": "get_usage",
}


def codex_side(binary: Path) -> dict[str, object]:
    sent = {*CODEX_METADATA, *CODEX_TURN}
    kinds = {
        "client_requests": ("ClientRequest", sent),
        "client_notifications": ("ClientNotification", sent),
        "server_requests": ("ServerRequest", {CODEX_TOOL_CALL}),
        "server_notifications": ("ServerNotification", NOTICES),
    }
    with tempfile.TemporaryDirectory() as home:

        def codex(*arguments: str) -> str:
            env = {"HOME": home, "CODEX_HOME": home}
            return subprocess.check_output(
                [binary, *arguments], env=env, cwd=home, stderr=subprocess.DEVNULL
            ).decode()

        codex("app-server", "generate-json-schema", "--experimental", "--out", "schema")
        schema = Path(home, "schema")
        side: dict[str, object] = {
            "version": codex("--version").split()[-1],
            "schema_sha256": _sha256((schema / "codex_app_server_protocol.schemas.json").read_bytes()),
        }
        for key, (name, supported) in kinds.items():
            variants = json.loads((schema / f"{name}.json").read_bytes())["oneOf"]
            names = sorted(variant["properties"]["method"]["enum"][0] for variant in variants)
            side[key] = {method: _mark(method in supported) for method in names}
    return side


def claude_side(tarball: Path) -> dict[str, object]:
    with tarfile.open(tarball) as archive:
        package, typings = (_member(archive, name) for name in ("package.json", "sdk.d.ts"))
    manifest = json.loads(package)
    return {
        "version": manifest["claudeCodeVersion"],
        "sdk_version": manifest["version"],
        "typings_sha256": _sha256(typings),
        "query": {method: query_mark(method) for method in query_methods(typings.decode())},
    }


def query_methods(typings: str) -> list[str]:
    """The members that the `Query` interface declares itself, which are those at its first indentation."""
    code = re.sub(r"/\*.*?\*/", "", typings, flags=re.S)
    body = re.search(r"^export (?:declare )?interface Query\b.*?^}", code, re.S | re.M)
    if body is None:
        raise SystemExit("The typings declare no Query interface.")
    return sorted(set(re.findall(r"^ {4}(\w+)\??[(<:]", body[0], re.M)))


def query_mark(method: str) -> str:
    sent = {*CLAUDE_METADATA, *CLAUDE_TURN}
    return _mark(method == "close" or QUERY_CONTROLS.get(method) in sent)  # Closing needs no request.


def _mark(supported: bool) -> str:
    return "supported" if supported else "unsupported"


def _member(archive: tarfile.TarFile, name: str) -> bytes:
    file = archive.extractfile(f"package/{name}")
    assert file is not None
    return file.read()


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("provider", choices=("codex", "claude"))
    parser.add_argument("tarball", nargs="?", type=Path)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    if arguments.provider == "codex":
        from codex_cli_bin import bundled_codex_path

        side = codex_side(bundled_codex_path())
    elif arguments.tarball is None:
        parser.error("claude needs the SDK's tarball")
    else:
        side = claude_side(arguments.tarball)
    document = json.loads(FILE.read_text())
    if not arguments.check:
        FILE.write_text(json.dumps(document | {arguments.provider: side}, indent=2) + "\n")
    elif document[arguments.provider] != side:
        print(f"The {arguments.provider} side of {FILE.name} is out of date.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
