"""The reviewer: checks of the tests' text and of one run, never of their meaning."""

import ast
from collections.abc import Mapping
from typing import Any

from pytest_xcb.baseline.kinds import last_name
from pytest_xcb.baseline.surface import Surface
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.roles.session import Probe
from pytest_xcb.source.text import parse_source

_SHOWN = 5


def review(request: RoleRequest, probe: Probe) -> dict[str, Any]:
    files = {each["path"]: each["content"] for each in request.answers["author"]["files"]}
    nodes = [node for path, text in files.items() for node in ast.walk(parse_source(text, path))]
    tests = [
        node
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[:4] == "test"
    ]
    mentioned = {last_name(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}
    surface = Surface(request)
    missing = [
        target.name
        for target in surface.targets
        if mentioned.isdisjoint({name := target.name.partition(".")[0], surface.names[name][1]})
    ]
    objections = _run_objections(files, probe)
    if idle := [test.name for test in tests if not _asserts(test)]:
        objections.append(f"These tests assert nothing: {_some(idle)}.")
    if missing and len(missing) == len(surface.targets):
        objections.append("No test uses a function or class under contract.")
    notes = [f"Not tested: {_some(missing)}."] if missing else []
    if objections:
        return {"approved": False, "reasons": objections + notes}
    passed = "Every test asserts something and passes on the correct source."
    return {"approved": True, "reasons": [passed, *notes, "Nothing was checked against the requirements."]}


def _run_objections(files: Mapping[str, str], probe: Probe) -> list[str]:
    result = probe(files, seed=1)
    statuses = [test.status for test in result.tests.values()]
    if result.ending != "complete":
        return ["The tests do not run to their end on the correct source."]
    if failed := statuses.count("failed"):
        return [f"{failed} of {len(statuses)} tests fail on the correct source."]
    return [] if "passed" in statuses else ["No test runs."]


def _asserts(test: ast.AST) -> bool:
    return any(
        (isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant))
        or (isinstance(node, ast.Call) and last_name(node).startswith(("raises", "warns", "assert")))
        for node in ast.walk(test)
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if names[_SHOWN:] else "")
