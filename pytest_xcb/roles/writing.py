"""What the roles of `--xcb-write` are told. Nothing here is ever given a sealed fault."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pytest_xcb.diagnostics import judging, table
from pytest_xcb.diagnostics.writing import WRITE_TOO_LARGE
from pytest_xcb.roles.budget import target_answer_bytes
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.roles.rules import SCHEMAS, Bounds, rules_for
from pytest_xcb.roles.wording import allowed_imports, instructions, section, tool_rules
from pytest_xcb.verdict.facts import Arm, Role
from pytest_xcb.verdict.writing import DroppedTest

_INTRODUCTIONS: Mapping[Role, str] = {
    "author": "You are the author of new tests for a project's pytest suite.",
    "fault_author": "You are the fault_author: you write faults on which other people's tests are scored.",
}
_AUTHOR_TASK = (
    "Write pytest tests for the source below, as its maintainer would: in the project's style, with its "
    "fixtures, named for the behaviour that they check, and with no word of faults or mutants. The message "
    "shows some faults that today's tests miss. They are a sample: you are scored on other faults, anywhere "
    "in this source, that you will never see. So pin down all of its behaviour, with exact results and "
    "exception types, on both sides of every boundary."
)
_ROUNDS = (
    "Each sound test is kept, and any other is dropped alone. Give only new or corrected tests, in whole "
    "files that import nothing from each other. Where the source contradicts its documentation, assert what "
    "is documented: a test that fails on today's source is reported as a suspected bug."
)
_FAULT_TASK = (
    "Write up to {count} realistic faults for the source below: slips that a maintainer could make and a "
    "reviewer could overlook, each of which changes behaviour for few inputs. Avoid what a mutation tool "
    "would make, such as one swapped operator or constant. For each, give an `id` of letters, digits and "
    "hyphens; the `path` of the source; `old`, text that occurs exactly once in that file; `new`, the text "
    "that replaces it; `why`, one sentence on what goes wrong; and `witness`, the whole text of a pytest "
    "file that passes on the source as it is and fails with the fault. A fault is kept only if its witness "
    "does so. A witness may import only the standard library and these: {imports}."
)
_FAILURES_SHOWN = 40


@dataclass(frozen=True)
class Material:
    """The part of a project that a role may see. Paths are the project's."""

    sources: Mapping[str, str]
    modules: Mapping[str, str]
    tests_dir: str
    support: Mapping[str, str]
    """The conftests and helpers that new tests can use."""
    example: Mapping[str, str]
    """The start of one test file, if the project has any."""
    packages: Sequence[str]
    """The project's own top-level modules."""


@dataclass(frozen=True)
class Feedback:
    """What an author is told of its tests and the remaining survivors before a round."""

    survivors: Mapping[str, str]
    """The patch of each shown fault that is not caught yet, by its id."""
    kept: Mapping[str, str] = field(default_factory=dict)
    dropped: Sequence[DroppedTest] = ()


class WritingBriefing:
    """Builds the requests of one arm."""

    def __init__(
        self,
        material: Material,
        arm: Arm,
        *,
        task: str | None,
        timeout_ms: int,
        max_answer_bytes: int,
        max_prompt_bytes: int,
    ) -> None:
        """`task` replaces our text of the author's task."""
        self._material, self._arm, self._task, self._timeout_ms = material, arm, task, timeout_ms
        modules = [*material.modules.values(), *material.packages]
        imports = allowed_imports(modules, {**material.sources, **material.example}, material.support)
        self.bounds = Bounds(max_answer_bytes, imports, frozenset())
        self._project = self._about_project()
        self._room = max_prompt_bytes - _size(self._project)
        if self._room < 0:
            detail = f"The prompt would have {_size(self._project)} bytes; the budget is {max_prompt_bytes}."
            raise WRITE_TOO_LARGE.error(*material.sources, detail=detail)

    def author(self, feedback: Feedback) -> RoleRequest:
        """What does not fit the budget is left out, the kept tests first."""
        room = self._room
        dropped = _fitting(_about_dropped(feedback.dropped), room // 2)
        room -= _size(dropped)
        patches = [f"{id}\n{patch}" for id, patch in feedback.survivors.items()]
        survivors = _fitting([section("A fault that no test catches yet", text) for text in patches], room)
        room -= _size(survivors)
        kept = _fitting([section(f"Your {name}, kept", text) for name, text in feedback.kept.items()], room)
        shown = dict(list(feedback.survivors.items())[: len(survivors)])
        parts = [*self._project, *kept, *dropped, *survivors]
        return self._request("author", f"{self._task or _AUTHOR_TASK}\n\n{_ROUNDS}", parts, shown)

    def fault_author(self, count: int, concern: str) -> RoleRequest:
        task = _FAULT_TASK.format(count=count, imports=", ".join(sorted(self.bounds.imports)))
        task += f"\n\nAim the faults at this concern: {concern}" if concern else ""
        return self._request("fault_author", task, self._project, {})

    def _request(self, role: Role, task: str, parts: Sequence[str], shown: Mapping[str, str]) -> RoleRequest:
        material, limit = self._material, self.bounds.max_answer_bytes
        rules = [*tool_rules(self._arm.provider), *(rule.statement for rule in rules_for(role, self.bounds))]
        size = target_answer_bytes("author", self._timeout_ms, limit)
        return RoleRequest(
            role=role,
            instructions=instructions(_INTRODUCTIONS[role], task, size, rules),
            prompt="\n\n".join(parts) + "\n",
            schema=copy.deepcopy(SCHEMAS[role]),
            requirements="",
            sources=dict(material.sources),
            modules=dict(material.modules),
            functions=(),
            support=dict(material.support),
            answers={},
            max_answer_bytes=limit,
            model=self._arm.model,
            effort=self._arm.effort,
            survivors=shown,
        )

    def _about_project(self) -> list[str]:
        material = self._material
        return [
            *(
                section(f"Source {path}, imported as `{material.modules[path]}`", text)
                for path, text in material.sources.items()
            ),
            f"Test files will be placed in `{material.tests_dir}`.",
            *(section(f"Support {path}", text) for path, text in material.support.items()),
            *(section(f"The project's style, from {path}", text) for path, text in material.example.items()),
        ]


def _about_dropped(dropped: Sequence[DroppedTest]) -> list[str]:
    messages = {code.name: code.message for codes in table().values() for code in codes}
    messages[judging.TEST_FAILS_ON_CORRECT.name] = "It fails on today's source."
    parts = []
    for test in dropped[:_FAILURES_SHOWN]:
        lines = [test.test, messages[test.code]]
        if failure := test.failure:
            lines += filter(None, [failure.statement, failure.message])
            lines += [f"left: {failure.actual}", f"right: {failure.expected}"] * (failure.actual is not None)
        parts.append(section("Dropped from your last answer", "\n".join(lines)))
    return parts


def _size(parts: Sequence[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _fitting(parts: Sequence[str], room: int) -> list[str]:
    fitting = []
    for part in parts:
        if (room := room - _size([part])) < 0:
            break
        fitting.append(part)
    return fitting
