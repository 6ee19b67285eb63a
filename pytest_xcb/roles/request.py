"""What a role is given. Nothing here may come from a hidden fault or the reference tests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_xcb.verdict.facts import Role


@dataclass(frozen=True)
class RoleRequest:
    """The argument of a role fixture and of a provider's `answer`."""

    role: Role
    instructions: str
    """The system prompt, ending with every rule that the answer is held to."""
    prompt: str
    """The requirements, source, support files and earlier answers, as one text."""
    schema: Mapping[str, Any]
    """The JSON Schema of the answer, in the subset that both vendors accept."""
    requirements: str
    sources: Mapping[str, str]
    modules: Mapping[str, str]
    """The import name of each source file."""
    functions: tuple[str, ...]
    """Where not empty, the only functions and classes under contract."""
    support: Mapping[str, str]
    answers: Mapping[Role, Mapping[str, Any]]
    """The earlier roles' accepted answers."""
    max_answer_bytes: int
    model: str | None = None
    effort: str | None = None
    survivors: Mapping[str, str] = field(default_factory=dict)
    """With `--xcb-write`: the patch of each shown fault that no test catches yet, by its id."""
