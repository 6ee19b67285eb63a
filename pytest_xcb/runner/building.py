"""The one place that makes a `Suite` of a `Project`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pytest_xcb.project.invocation import Invocation, invocation_for
from pytest_xcb.project.model import Project
from pytest_xcb.project.secret_options import secrets_in_options
from pytest_xcb.runner.suite import Suite


def build_suite(
    project: Project,
    files: Mapping[str, bytes],
    tests: Sequence[str],
    *,
    sources: Sequence[str],
    pythonpath: Sequence[str],
    invocation: Invocation | None = None,
    hidden: Iterable[Path] = (),
    untrusted: bool = False,
    strict: bool = False,
) -> Suite:
    """`files` are the project's, changed or thinned by the caller. `Suite` describes the other arguments.

    A contract's reference tests get a candidate's variables, so that a missing one shows before any role
    is paid for.
    """
    root = project.root
    invocation = invocation or invocation_for(files, tests, root)
    if untrusted:
        surroundings, copied = project.for_candidate(), []
    else:
        surroundings = project.for_own_tests(inherit_env=not strict)
        copied = [Path(os.path.normpath(root / path)) for path in project.siblings]
        nestings = (root.relative_to(project.top).as_posix(), invocation.nesting)
        invocation = replace(
            invocation, nesting=max(nestings, key=lambda path: len(PurePosixPath(path).parts))
        )
        top = invocation.top(root)
        if not (strict or invocation.is_in_a_package) and (top / "__init__.py").is_file():
            nesting = str(PurePosixPath(top.name, invocation.nesting))
            invocation = replace(invocation, nesting=nesting, is_in_a_package=True)
    installed = (path for path in project.pythonpath if not (untrusted and path.startswith("..")))
    pythonpath = tuple(dict.fromkeys([*pythonpath, *installed]))
    # A run is told its secrets in order to mask them, so it must be told no others.
    origins = {*files, *surroundings.entries, *(f"${name}" for name, _ in surroundings.access.variables)}
    origins.update(map(str, surroundings.access.readable), filter(None, [invocation.config]))
    return Suite(
        {**invocation.files_above(root), **files},
        tuple(tests),
        pythonpath,
        tuple(sources),
        hidden=(root, *copied, *hidden),
        untrusted=untrusted,
        strict=strict,
        invocation=invocation,
        surroundings=surroundings,
        secrets=(
            *(secret for secret in project.secrets if secret.origin in origins),
            *secrets_in_options(invocation.options, project.files),
        ),
        ignored_modules=tuple(
            path for path in files if path.endswith(".py") and path in project.ignored and path not in sources
        ),
    )
