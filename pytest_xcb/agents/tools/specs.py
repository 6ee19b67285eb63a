"""What a model is told of the three command tools, and what it may send them."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from pytest_xcb.agents.common.host_tools import ToolSpec
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.workspace.rules import EXEC, HOST_EXEC, NATIVE_EXEC

_Word = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]*\Z")]


class Arguments(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The arguments of a command tool.

    There is no key for a folder, a variable or a mode: a model chooses the command and nothing else.
    """

    argv: Annotated[list[_Word], msgspec.Meta(min_length=1)]
    stdin: str | None = None
    timeout_seconds: Annotated[float, msgspec.Meta(gt=0, le=600)] = 120


def parse_arguments(tool: str, arguments: Mapping[str, Any]) -> Arguments:
    try:
        parsed = msgspec.convert(arguments, Arguments)
        "".join([*parsed.argv, parsed.stdin or ""]).encode()
    except (msgspec.ValidationError, UnicodeEncodeError):
        raise codes.COMMAND_MALFORMED.error() from None
    if tool == HOST_EXEC and parsed.stdin:
        raise codes.COMMAND_MALFORMED.error(detail="A host command takes no `stdin`.")
    return parsed


def _spec(name: str, description: str, **properties: object) -> ToolSpec:
    argv = {
        "type": "array",
        "items": {"type": "string"},
        "description": "The program and its arguments. No shell.",
    }
    timeout = {"type": "number", "description": "At most 600. The default is 120."}
    schema = {
        "type": "object",
        "properties": {"argv": argv, **properties, "timeout_seconds": timeout},
        "required": ["argv"],
        "additionalProperties": False,
    }
    return ToolSpec(name, description, schema)


_STDIN = {"type": "string", "description": 'Input. With argv ["tee", "PATH"] it writes a file.'}
_ON_A_COPY = (
    "It runs on a fresh copy of the workspace, in a sandbox with no network. Its changes to files are "
    "kept only if it exits with 0, so write a file in one call and run it in the next."
)
SPECS = {
    spec.name: spec
    for spec in (
        _spec(EXEC, f"Runs one command with Python and the system's programs. {_ON_A_COPY}", stdin=_STDIN),
        _spec(
            NATIVE_EXEC,
            "Runs one command in the user's own checkout, in a sandbox, with the granted toolchain as PATH. "
            "Its changes are immediate, even if it fails. Some files cannot be read, and Git's hooks and "
            "configuration cannot be changed. It has the network and GitHub only if the user granted them; "
            "with the network, any exit but 0 ends the session for the user to inspect.",
            stdin=_STDIN,
        ),
        _spec(
            HOST_EXEC,
            "Runs one command on the user's own checkout, online, with their Git and GitHub credentials. "
            "It may commit and push. Any exit but 0 ends the session for the user to inspect, so do not use "
            "it to explore.",
        ),
    )
}
