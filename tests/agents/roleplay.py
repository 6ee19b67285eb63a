"""One role through a real session."""

import dataclasses
from pathlib import Path

import psutil

from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.agents.session import NativeSession
from pytest_xcb.roles.request import RoleRequest
from tests.support.standin import StandIn

SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"type": "string"}},
    "required": ["verdict"],
    "additionalProperties": False,
}
GOOD = {"verdict": "good"}


def request_for(role="architect", prompt="The prompt."):
    return RoleRequest(role, f"You are the {role}.", prompt, SCHEMA, "", {}, {}, (), {}, {}, 32 * 1024)


def session_for(provider, **options):
    return NativeSession(provider, NativeOptions(Path.home(), **options))


@dataclasses.dataclass
class Played:
    answered: object
    launches: int
    requests: list = dataclasses.field(default_factory=list)

    @property
    def code(self):
        return self.answered.rejection and self.answered.rejection.code


def invoke(session, role="architect", prompt="The prompt."):
    launches = []
    before = set(psutil.Process().children(recursive=True))
    answered = session.invoke(request_for(role, prompt), lambda: launches.append(role))
    assert set(psutil.Process().children(recursive=True)) <= before
    return Played(answered, len(launches))


def play(provider, script, prompt="The prompt.", **options):
    with StandIn(script) as server:
        played = invoke(session_for(provider, endpoint=server.url, **options), prompt=prompt)
    played.requests = server.requests
    return played
