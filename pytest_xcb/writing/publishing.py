"""`xcb publish` for a run of `--xcb-write`."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from pytest_xcb.diagnostics import publishing as codes
from pytest_xcb.diagnostics.exercise import OPTIONS_INVALID
from pytest_xcb.diagnostics.writing import WRITE_ARM_AMBIGUOUS
from pytest_xcb.engine.explanation import explain
from pytest_xcb.project.classify import is_collected
from pytest_xcb.publish.pipeline import PublishRequest
from pytest_xcb.publish.placement import destinations, holds
from pytest_xcb.receipts import FOLDER
from pytest_xcb.reporting.groups import arm_label
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from pytest_xcb.source.text import encode_source
from pytest_xcb.transaction import Backup, FileChange, commit, conflicts
from pytest_xcb.verdict.writing import Authored, Writing, WritingStarted
from pytest_xcb.writing.stored import checked_run, project_of, target_of
from pytest_xcb.writing.target import WritingTarget


class PublishedTests(msgspec.Struct, frozen=True):
    """What `xcb publish` did with written tests. `--json` prints this."""

    files: tuple[str, ...]
    """Relative to the project."""
    tests: int
    attempt: str
    """The id of their arm."""
    not_collected: tuple[str, ...]
    """The files that plain `pytest` passes over."""
    needs_python_m: bool
    """They import the source only where the project's folder is on the path, as under `python -m pytest`."""
    qualified: bool = False


def holds_written_tests(run: Path) -> bool:
    return any((run / FOLDER).glob(f"*-{WritingStarted.__struct_config__.tag}.json"))


def publish_written(
    request: PublishRequest, runner: Runner, progress: Callable[[str], None]
) -> PublishedTests:
    if request.minimal:
        raise OPTIONS_INVALID.error(
            "--minimal", detail="The sealed faults may not choose among written tests."
        )
    if request.contract:
        raise codes.PUBLISH_NO_CANDIDATE.error(request.contract)
    writing = checked_run(request.run).writing
    assert writing is not None
    author = _choose(writing, request.attempt)
    root = project_of(request.run, writing.started.sources)
    paths = destinations(root, request.to, author.kept.files, request.rename)
    texts = {paths[name]: text for name, text in author.kept.files.items()}
    changes = [FileChange(path, None, encode_source(text)) for path, text in texts.items()]
    present = conflicts(root, changes)
    if taken := [path for path in present if not holds(root / path, encode_source(texts[path]))]:
        raise codes.PUBLISH_WOULD_OVERWRITE.error(*taken)

    progress("Running the tests in their new place")
    target = target_of(root, writing.started, posixpath.dirname(next(iter(texts))) or ".")
    if holders := [path for path, text in texts.items() if target.mask.in_code(text) != text]:
        raise codes.PUBLISH_HOLDS_SECRET.error(*holders)  # The value has become a secret since the run.
    tests = [paths[file] + "::" + rest for file, _, rest in (t.partition("::") for t in author.kept.tests)]
    needs_python_m = _require_passing(target, texts, tests, runner)
    commit(root, [c for c in changes if c.path not in present], Backup.of_project(request.state, root))
    not_collected = tuple(path for path in texts if not is_collected(root, path))
    return PublishedTests(tuple(texts), len(tests), author.id, not_collected, needs_python_m)


def _choose(writing: Writing, wanted: str | None) -> Authored:
    authors = [
        author for author in writing.arms.values() if author.kept.files and wanted in (None, author.id)
    ]
    if not authors:
        raise codes.PUBLISH_NO_CANDIDATE.error(*filter(None, [wanted]))
    if len(authors) > 1:
        raise WRITE_ARM_AMBIGUOUS.error(*(f"{author.id}: {arm_label(author.arm)}" for author in authors))
    return authors[0]


def _require_passing(
    target: WritingTarget, texts: Mapping[str, str], tests: Sequence[str], runner: Runner
) -> bool:
    """Returns whether they pass only with the project's folder on the path."""
    files = {posixpath.basename(path): text for path, text in texts.items()}
    # Outside packages, pytest cannot import two test modules of one name.
    namesakes = [
        path for path in target.subject.test_side - texts.keys() if posixpath.basename(path) in files
    ]
    for pythonpath in ((), (".",)):
        suite = target.suite_in_place(files, pythonpath, sorted(namesakes))
        (result,) = runner.run(suite, [Job()])
        failing = [
            test for test in tests if test not in result.tests or result.tests[test].status != "passed"
        ]
        if result.ending == "complete" and not failing:
            return bool(pythonpath)
    subjects = failing if result.ending == "complete" else list(texts)
    detail = f"The name is also that of {', '.join(sorted(namesakes))}." if namesakes else ""
    raise codes.PUBLISH_FAILS_IN_PLACE.error(*subjects, detail=detail).showing(explain(runner, suite))
