"""The rules of each answer. A rule is its statement and its check, so a prompt cannot leave one out."""

import ast
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import roles as codes
from pytest_xcb.source.text import decode_source, encode_source, parse_source
from pytest_xcb.verdict.facts import Role

MAX_FILES = 4
_FILE_NAME = re.compile(r"test_[A-Za-z0-9_]{1,60}\.py")
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_FAULT = _object(id=_TEXT, path=_TEXT, old=_TEXT, new=_TEXT, witness=_TEXT, why=_TEXT)
# Only what both vendors accept in strict mode. Anything finer is a rule below.
SCHEMAS: Mapping[Role, dict[str, Any]] = {
    "architect": _object(plan={"type": "array", "items": _object(behaviour=_TEXT, cases=_TEXTS)}),
    "author": _object(files={"type": "array", "items": _object(path=_TEXT, content=_TEXT)}),
    "reviewer": _object(approved={"type": "boolean"}, reasons=_TEXTS),
    "fault_author": _object(faults={"type": "array", "items": _FAULT}),
}


@dataclass(frozen=True)
class Bounds:
    """What the rules need to know of the contract and the settings."""

    max_answer_bytes: int
    imports: frozenset[str]
    """Top-level modules allowed besides the standard library."""
    taken_names: frozenset[str]


@dataclass(frozen=True)
class Rule:
    """One condition on an answer, as the model reads it and as we check it."""

    statement: str
    check: Callable[[Any], None]
    """Raises `XcbError`. It may rely on the rules before it."""


def rules_for(role: Role, bounds: Bounds) -> list[Rule]:
    rules = [_schema_rule(role), _size_rule(bounds.max_answer_bytes)]
    if role == "author":
        rules += [_layout_rule(bounds.taken_names), _syntax_rule(), _import_rule(bounds.imports)]
    return rules


def first_breach(role: Role, answer: object, bounds: Bounds) -> Diagnostic | None:
    try:
        for rule in rules_for(role, bounds):
            rule.check(answer)
    except XcbError as error:
        return error.diagnostic
    return None


def _schema_rule(role: Role) -> Rule:
    def check(answer: object) -> None:
        from jsonschema import Draft7Validator

        if not Draft7Validator(SCHEMAS[role]).is_valid(answer):
            raise codes.ANSWER_INVALID.error(role)

    return Rule(
        f"Answer once, with one JSON object that fits this schema: {json.dumps(SCHEMAS[role])}", check
    )


def _size_rule(limit: int) -> Rule:
    def check(answer: object) -> None:
        try:
            size = len(json.dumps(answer, ensure_ascii=False, separators=(",", ":")).encode())
        except UnicodeEncodeError:
            raise codes.ANSWER_INVALID.error(detail="It is not valid Unicode.") from None
        if size > limit:
            raise codes.ANSWER_TOO_LARGE.error(detail=f"It has {size} bytes; the limit is {limit}.")

    return Rule(f"The whole answer is valid Unicode and at most {limit} bytes of JSON.", check)


def _layout_rule(taken: frozenset[str]) -> Rule:
    def check(answer: Mapping[str, Any]) -> None:
        names = [file["path"] for file in answer["files"]]
        distinct = len({name.lower() for name in names}) == len(names)
        if not (1 <= len(names) <= MAX_FILES and distinct and all(map(_FILE_NAME.fullmatch, names))):
            raise codes.FILE_LAYOUT.error()
        if clashes := taken.intersection(names):
            raise codes.CANDIDATE_NAME_TAKEN.error(*sorted(clashes))

    statement = (
        f"Give 1 to {MAX_FILES} files with distinct names. Each `path` is a bare name of the form test_*.py "
        f"(it matches {_FILE_NAME.pattern}): no folders, no conftest.py, no configuration."
    )
    return Rule(statement + (f" These names are taken: {', '.join(sorted(taken))}." if taken else ""), check)


def _syntax_rule() -> Rule:
    def check(answer: Mapping[str, Any]) -> None:
        for file in answer["files"]:
            try:
                parse_source(file["content"], file["path"], codes.TEST_SYNTAX)
                decode_source(encode_source(file["content"]), file["path"])  # Its coding line must work too.
            except XcbError as error:
                # The compiler's message can quote the provider's code.
                raise codes.TEST_SYNTAX.error(
                    file["path"], detail=error.diagnostic.detail.partition(":")[0]
                ) from None

    version = "{}.{}".format(*sys.version_info)
    return Rule(
        f"Each `content` is the plain text of a valid Python {version} file, with no Markdown fence.", check
    )


def _import_rule(allowed: frozenset[str]) -> Rule:
    def check(answer: Mapping[str, Any]) -> None:
        known = (
            allowed | sys.stdlib_module_names | {file["path"].removesuffix(".py") for file in answer["files"]}
        )
        for file in answer["files"]:
            for module, line in imported_modules(parse_source(file["content"], file["path"])):
                if module not in known:
                    raise codes.IMPORT_NOT_ALLOWED.error(file["path"], detail=f"Line {line}.")

    return Rule(f"Import only the standard library and these: {', '.join(sorted(allowed))}.", check)


def imported_modules(tree: ast.Module) -> Iterator[tuple[str, int]]:
    """The top-level name and line of each absolute import."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0], node.lineno
