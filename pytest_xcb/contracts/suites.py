"""What the engine runs for a contract: its reference tests, or a candidate."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.staging import candidate_files, hidden_paths, reference_files
from pytest_xcb.contracts.visibility import visibility_of
from pytest_xcb.project.invocation import invocation_for, plugin_options
from pytest_xcb.project.surroundings import Link, Surroundings
from pytest_xcb.project.typed_options import settings_among, typed_configuration
from pytest_xcb.runner.building import build_suite
from pytest_xcb.runner.suite import Suite
from pytest_xcb.source.text import encode_source, read_file


def reference_suite(contract: LoadedContract) -> Suite:
    suite = _suite(contract, reference_files(contract), contract.reference_tests, untrusted=False)
    options = tuple(f"--deselect={_pytest_id(suite, test)}" for test in contract.deselect)
    return replace(suite, invocation=replace(suite.invocation, options=(*suite.invocation.options, *options)))


def candidate_suite(
    contract: LoadedContract, files: Mapping[str, str], data: Mapping[str, bytes] | None = None
) -> Suite:
    """`data` are the files beside a supplied candidate's tests. One of the project's keeps its place."""
    prefix = "" if contract.tests_dir in ("", ".") else f"{contract.tests_dir}/"
    tests = {prefix + name: encode_source(text) for name, text in files.items()}
    suite = _suite(contract, candidate_files(contract) | tests, tuple(tests), untrusted=True)
    beside = {prefix + name: content for name, content in (data or {}).items()}
    surroundings = _without_test_data(contract, suite.surroundings)
    # A conftest above the root may hold the reference's answers, and no lock can make it support.
    kept = {p: d for p, d in suite.files.items() if not p.startswith("../") or p == suite.invocation.config}
    return replace(suite, files=beside | kept, id_prefix=prefix, surroundings=surroundings)


def _without_test_data(contract: LoadedContract, given: Surroundings) -> Surroundings:
    """A golden file may be so large that it is shown in place, and not copied."""
    links = {path: entry for path, entry in given.entries.items() if isinstance(entry, Link)}
    dropped = set(filter(visibility_of(contract).is_test_data, links))
    targets = {Path(links[path].target) for path in dropped}
    return replace(
        given,
        entries={path: entry for path, entry in given.entries.items() if path not in dropped},
        access=replace(given.access, readable=tuple(p for p in given.access.readable if p not in targets)),
    )


def _suite(
    contract: LoadedContract, files: dict[str, bytes], tests: Sequence[str], *, untrusted: bool
) -> Suite:
    settings, root = contract.tree.settings, contract.root
    # With automatic loading off, `-p` names installed plugins.
    typed = settings_among(settings.options, with_plugins="--disable-plugin-autoload" in settings.options)
    if contract.stands_alone:  # It has none of the project's settings.
        typed = (word for word in typed if word.startswith(("-p", "--disable-plugin-autoload")))
        invocation = invocation_for(files, tests)
    elif chosen := typed_configuration(settings.options, settings.folder, root):
        invocation = chosen
        files = files | {path: read_file(root / path, path) for path in filter(None, [chosen.config])}
    else:
        invocation = invocation_for(files, tests, root)
    of_variables = plugin_options(settings.shell)
    options = (*of_variables, *(word for word in typed if word not in of_variables))
    return build_suite(
        contract.tree,
        files,
        tests,
        sources=tuple(contract.sources),
        pythonpath=contract.pythonpath,
        invocation=replace(invocation, options=options),
        hidden=(contract.project, *hidden_paths(contract)),
        untrusted=untrusted,
        strict=True,
    )


def _pytest_id(suite: Suite, test: str) -> str:
    """pytest's own ids are relative to its root folder."""
    nesting, (file, *rest) = suite.invocation.nesting, test.partition("::")
    return posixpath.relpath(f"/{nesting}/{file}", f"/{nesting}/{suite.invocation.rootdir}") + "".join(rest)
