"""What each role is told. It is built from the contract's public parts alone."""

import copy
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.diagnostics import roles as codes
from pytest_xcb.project.layout import module_name
from pytest_xcb.roles.budget import target_answer_bytes
from pytest_xcb.roles.excerpt import excerpts
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.roles.rules import SCHEMAS, Bounds, rules_for
from pytest_xcb.roles.wording import allowed_imports, instructions, readable, section, tool_rules
from pytest_xcb.source.text import decode_text, read_file
from pytest_xcb.verdict.facts import ROLES, Arm, Role

_TASKS: Mapping[Role, str] = {
    "architect": (
        "Plan a pytest suite for the source below, which is correct. List each behaviour that the "
        "requirements promise, with concrete cases and their expected results: ordinary inputs, both sides "
        "of every boundary, invalid inputs, and sequences of calls where there is state. Write no test code."
    ),
    "author": (
        "Write pytest tests for the source below, which is correct, following the architect's plan where "
        "it is right. They must fail on any version of the source that breaks the requirements, however "
        "slightly. Assert exact results and exception types, and prefer many small parametrized cases. "
        "Work out every expected value with care: one wrong test fails the whole suite."
    ),
    "reviewer": (
        "Review the author's tests for the source below, which is correct. Approve them only if every test "
        "passes on this source, asserts on behaviour, and keeps to the rules for tests, and if together they "
        "cover the requirements. Give your reasons briefly."
    ),
}
_ONE_TOOL = (
    "You may call `workspace_exec` at most {calls} times; a call of any tool not named here ends "
    "the attempt. Its workspace holds the correct source. Write each test file there, as in `tee {example}`, "
    "run it with `python -m pytest {example}`, and fix what fails. Only your answer is judged: give the "
    "whole files in it. Nothing that you leave in the workspace is used."
)


class UserPrompts(msgspec.Struct, frozen=True):
    """A `--xcb-prompts` folder: task texts that replace ours. The rules are always appended."""

    label: str
    tasks: dict[Role, str]

    @classmethod
    def read(cls, folder: Path) -> "UserPrompts":
        files = {role: folder / f"{role}.md" for role in ROLES}
        tasks = {
            role: decode_text(read_file(file, file.name), file.name).strip()
            for role, file in files.items()
            if file.exists()
        }
        if not any(tasks.values()):
            raise codes.PROMPTS_INVALID.error(folder.name)
        return cls(
            f"{folder.resolve().name}@{hashlib.sha256(msgspec.json.encode(tasks)).hexdigest()[:8]}", tasks
        )


class Briefing:
    """Builds the requests of one attempt."""

    def __init__(
        self,
        contract: LoadedContract,
        arm: Arm,
        prompts: UserPrompts | None,
        max_answer_bytes: int,
        max_tool_calls: int,
        timeout_ms: int,
    ) -> None:
        self._arm, self._timeout_ms = arm, timeout_ms
        example = PurePosixPath(contract.tests_dir, "test_example.py")
        self._tool_rule = _ONE_TOOL.format(calls=max_tool_calls, example=example)
        self._tasks = {**_TASKS, **(prompts.tasks if prompts else {})}
        self._requirements, self._functions = contract.requirements, contract.functions
        self._tests_dir = contract.tests_dir
        self._sources = excerpts(contract.sources, contract.functions)
        self._modules = {path: module_name(path, contract.pythonpath) for path in contract.sources}
        self._support = readable(
            {p: data for p, data in contract.support.items() if p not in contract.ignored_support}
        )
        neighbours = [PurePosixPath(path) for path in (*contract.sources, *contract.support)]
        beside = [path.name for path in neighbours if path.parent == PurePosixPath(contract.tests_dir)]
        taken = frozenset(name for name in beside if name.startswith("test_"))
        imports = allowed_imports(self._modules.values(), self._sources, self._support)
        self.bounds = Bounds(max_answer_bytes, imports, taken)

    def require_fit(self, max_prompt_bytes: int) -> None:
        if (size := len(self._prompt({}).encode())) > max_prompt_bytes:
            detail = f"The prompt would have {size} bytes; the budget is {max_prompt_bytes}."
            raise codes.SOURCE_TOO_LARGE.error(*self._sources, detail=detail)

    def request(self, role: Role, answers: Mapping[Role, Mapping[str, Any]]) -> RoleRequest:
        rules = [*self._tool_rules(role), *(rule.statement for rule in rules_for(role, self.bounds))]
        size = target_answer_bytes(role, self._timeout_ms, self.bounds.max_answer_bytes)
        introduction = f"You are the {role}, one of three roles that produce a pytest suite."
        return RoleRequest(
            role=role,
            instructions=instructions(introduction, self._tasks[role], size, rules),
            prompt=self._prompt(answers),
            schema=copy.deepcopy(SCHEMAS[role]),  # Copies: a role must not edit a rule or an accepted answer.
            requirements=self._requirements,
            sources=dict(self._sources),
            modules=dict(self._modules),
            functions=self._functions,
            support=dict(self._support),
            answers=copy.deepcopy(answers),
            max_answer_bytes=self.bounds.max_answer_bytes,
            model=self._arm.model,
            effort=self._arm.effort,
        )

    def _tool_rules(self, role: Role) -> list[str]:
        has_tool = self._arm.author_tools and role == "author"
        return tool_rules(self._arm.provider, self._tool_rule if has_tool else "")

    def _prompt(self, answers: Mapping[Role, Mapping[str, Any]]) -> str:
        parts = [section("Requirements", self._requirements)]
        if self._functions:
            parts.append(
                f"Only these are under test: {', '.join(self._functions)}. Unrelated code is left out."
            )
        for path, text in self._sources.items():
            shown = re.sub(r"\n{6,}", "\n\n\n", text) if self._functions else text
            parts.append(section(f"Source {path}, imported as `{self._modules[path]}`", shown))
        if self._support:
            parts.append(f"The tests will be placed in `{self._tests_dir}` and may use these support files.")
        parts += [section(f"Support {path}", text) for path, text in self._support.items()]
        if "architect" in answers:
            parts.append(
                section("The architect's plan", json.dumps(answers["architect"], ensure_ascii=False))
            )
        for file in answers.get("author", {}).get("files", ()):
            parts.append(section(f"The author's {file['path']}", file["content"]))
        return "\n\n".join(parts) + "\n"
