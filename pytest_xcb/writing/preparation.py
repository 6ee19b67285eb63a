"""Looks at the project before any role is called: where new tests belong, and what their author may see."""

import ast
import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.exercise import SCAN_PATH_INVALID
from pytest_xcb.diagnostics.writing import WRITE_SOURCE_UNUSABLE
from pytest_xcb.disguise import LEVELS
from pytest_xcb.engine.baseline import run_baseline, statuses
from pytest_xcb.engine.explanation import explain
from pytest_xcb.project.classify import defines_tests, helpers_of
from pytest_xcb.project.configuration import pytest_setting
from pytest_xcb.project.layout import import_roots, module_name
from pytest_xcb.project.walk import is_within
from pytest_xcb.roles.wording import readable
from pytest_xcb.roles.writing import Material
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite
from pytest_xcb.scan.subject import Subject
from pytest_xcb.source.text import parse_source, split_lines
from pytest_xcb.writing.target import WritingTarget

_EXAMPLE_CHARACTERS = 6000
_IMPORTS = "test_xcb_imports.py"


def prepare_target(
    subject: Subject, places: Sequence[Path], runner: Runner
) -> tuple[WritingTarget, Material]:
    sources = _sources(subject, places)
    example = _example(subject, sources)
    folders = _folders(subject, sources, example)
    target = WritingTarget(subject, sources, folders[0])
    imports = _import_tests(target)
    if not (importable := _passing(runner, target.suite(imports))):
        raise WRITE_SOURCE_UNUSABLE.error(*sources).showing(explain(runner, target.suite(imports)))
    if example is None:  # With no test to go by, the folder must be one from which the source imports.
        tried = (replace(target, tests_dir=folder) for folder in folders)
        target = next((t for t in tried if _passing(runner, t.suite_in_place(imports)) >= importable), target)
    suites = [target.suite(imports)]
    if example:
        suites.append(replace(subject, tests=(example,)).suite(list(sources)))
    target = _with_disguise(target, suites, runner)
    return target, _material(target, example)


def _sources(subject: Subject, places: Sequence[Path]) -> dict[str, str]:
    """As in a scan, a file that this Python cannot read is passed over unless there is nothing else."""
    paths, texts = subject.sources_at(places), {}
    if siblings := [path for path in paths if path.startswith("../")]:
        raise SCAN_PATH_INVALID.error(
            *siblings, detail="Write a sibling package's tests from its own folder."
        )
    for path in paths:
        with suppress(XcbError):
            texts[path] = subject.text(path)
    return {path: text for path, text in texts.items() if text.strip()} or subject.texts(paths[:1])


def _may_be_shown(subject: Subject, path: str) -> bool:
    """A link is not followed: `files` has none."""
    project = subject.project
    return path in project.files and path in project.public_files and path not in project.ignored


def _example(subject: Subject, sources: Mapping[str, str]) -> str | None:
    """The test file closest to the sources: by the command line, its name, its imports and its folder."""
    names = {module_name(path, ()).rpartition(".")[2].strip("_") for path in sources}
    imported = re.compile(
        rf"^\s*(?:from|import) .*\b_*(?:{'|'.join(map(re.escape, names))})\b".encode(), re.M
    )
    chosen = [test.partition("::")[0] for test in subject.tests] or pytest_setting(subject.root, "testpaths")

    def closeness(path: str) -> tuple[object, ...]:
        stem = PurePosixPath(path).stem.removeprefix("test_").removesuffix("_test")
        return (
            any(is_within(path, posixpath.normpath(place)) for place in chosen),
            bool(imported.search(subject.files[path])) + (stem in names),
            max(len(posixpath.commonpath([path, source])) for source in sources),
            -path.count("/"),
        )

    tests = [
        path
        for path in sorted(subject.test_side)
        if _may_be_shown(subject, path)
        and defines_tests(subject.files[path])
        and posixpath.basename(path) != "conftest.py"
    ]
    return max(tests, key=closeness, default=None)


def _folders(subject: Subject, sources: Mapping[str, str], example: str | None) -> list[str]:
    """Where new tests could go, the likeliest first."""
    if example:
        return [posixpath.dirname(example) or "."]
    configured = map(posixpath.normpath, pytest_setting(subject.root, "testpaths"))
    plain = [path for path in configured if re.fullmatch(r"\w[\w/-]*", path)]
    return list(dict.fromkeys([*plain, "tests", *import_roots(subject.root, list(sources))]))


def _import_tests(target: WritingTarget) -> dict[str, str]:
    tests = (f"def test_{n}():\n    __import__({name!r})\n" for n, name in enumerate(target.modules.values()))
    return {_IMPORTS: "".join(tests)}


def _passing(runner: Runner, suite: Suite) -> set[str]:
    (result,) = runner.run(suite, [Job()])
    passed = {test.partition("::")[2] for test, case in result.tests.items() if case.status == "passed"}
    return passed if result.ending == "complete" else set()


def _with_disguise(target: WritingTarget, suites: Sequence[Suite], runner: Runner) -> WritingTarget:
    """The strongest rewriting that disturbs the fewest of these tests, and whether they can tell a fork."""
    baselines = [run_baseline(runner, suite, Job(), against_cold=True) for suite in suites]
    target = replace(target, cold=any(baseline.suite.cold for baseline in baselines))
    disturbed = dict.fromkeys(LEVELS, 0)
    for level in LEVELS:
        control = replace(target, disguise=level).variants({}).control(0).job
        for baseline in baselines:
            (result,) = runner.run(baseline.suite, [control])
            disturbed[level] += len(statuses(baseline.correct[0].result).items() - statuses(result).items())
        if not disturbed[level]:
            return replace(target, disguise=level)
    return replace(target, disguise=min(LEVELS, key=disturbed.__getitem__))


def _material(target: WritingTarget, example: str | None) -> Material:
    subject = target.subject
    helpers = helpers_of(subject.root, [example or target.path_of(_IMPORTS)], subject.sources)
    support = {
        path: subject.files[path]
        for path in helpers
        if _may_be_shown(subject, path) and subject.files[path].strip()
    }
    style = readable({example: subject.files[example]}) if example else {}
    return Material(
        sources=target.sources,
        modules=target.modules,
        tests_dir=target.tests_dir,
        support={path: target.mask.in_code(text) for path, text in readable(support).items()},
        example={path: _beginning(target.mask.in_code(text), path) for path, text in style.items()},
        packages=_packages(target),
    )


def _packages(target: WritingTarget) -> list[str]:
    own = (path for path in target.subject.sources if not path.startswith("../"))
    names = {module_name(path, target.pythonpath).partition(".")[0] for path in own}
    return sorted(filter(str.isidentifier, names))


def _beginning(text: str, path: str) -> str:
    """Up to the end of a function, so that it still parses."""
    if len(text) > _EXAMPLE_CHARACTERS:
        with suppress(XcbError):
            lines, fitting = split_lines(text), text.count("\n", 0, _EXAMPLE_CHARACTERS)
            body = parse_source(text, path).body
            members = [member for node in body if isinstance(node, ast.ClassDef) for member in node.body]
            ends = [end for node in (*body, *members) if (end := node.end_lineno or 0) <= fitting]
            return "".join(lines[: max(ends, default=fitting)])
    return text[:_EXAMPLE_CHARACTERS]
