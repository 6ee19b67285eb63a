"""A contract as read from disk, once. Later steps use this snapshot and never the user's files."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pytest_xcb.masking import Mask
from pytest_xcb.project.catalog import CONTRACTS
from pytest_xcb.project.model import Project
from pytest_xcb.project.secret_options import secrets_in_options
from pytest_xcb.project.secret_values import mask_of
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.source.bindings import Function
from pytest_xcb.source.edits import Edit, apply_edits
from pytest_xcb.source.text import parse_source


@dataclass(frozen=True)
class Fault:
    """One wrong version of the source.

    It is kept as edits, so that thousands of faults do not each hold a copy of the source.
    """

    id: str
    edits: tuple[Edit, ...]
    patch: str
    """A unified diff with `a/` and `b/`, whatever form the fault's file has."""
    open: bool = False
    """The reference does not catch it, so it is in no denominator."""

    def apply(self, sources: Mapping[str, str]) -> dict[str, str]:
        """All the sources, with this fault in them."""
        return apply_edits(sources, self.edits)


@dataclass(frozen=True, eq=False)
class LoadedContract:
    """A contract with its sources, reference tests and faults in memory.

    Paths in keys are POSIX and relative to `root`. Texts have LF line ends and no BOM.
    """

    name: str
    project: Path
    """The folder that holds `contracts/`."""
    root: Path
    sources: Mapping[str, str]
    requirements: str
    functions: tuple[str, ...]
    """Where not empty, the only functions and classes under contract."""
    pythonpath: tuple[str, ...]
    support: Mapping[str, bytes]
    reference: Mapping[str, bytes]
    """The reference tests and their private helpers, by the path at which they are staged."""
    reference_tests: tuple[str, ...]
    """The staged files to give to pytest. Empty in an observed-only contract."""
    tests_dir: str
    """Where a candidate's files are staged, so that the support's `conftest.py` applies to them."""
    exclude: tuple[str, ...]
    """Glob patterns of files to leave out of the staged copy."""
    faults: tuple[Fault, ...]
    """Open faults included."""
    min_detection: float
    digests: Mapping[str, str]
    """The SHA-256 of each locked file, by its path relative to `project`."""
    digest: str
    """One digest over all that the lock holds."""
    deselect: tuple[str, ...] = ()
    """Reference tests not to run, as for pytest's `--deselect`. They stay hidden."""
    ignored_support: frozenset[str] = frozenset()
    """The support that Git ignores. Candidates get it; no prompt and no lock has it."""
    settings: ProjectSettings | None = None
    """Those of a pytest run, with its flags. Without them, the project's configuration is read."""
    reference_reads: frozenset[str] = frozenset()
    """Data among the code that, in a run, only the reference tests read."""

    @property
    def stands_alone(self) -> bool:
        """Whether its code lives in its own folder, and so has nothing of the project around it."""
        return self.root.is_relative_to(self.project / CONTRACTS)

    @cached_property
    def tree(self) -> Project:
        """All the files under `root`, read when they are first needed."""
        settings = self.settings or ProjectSettings.configured(self.project)
        settings = replace(settings, exclude=(*settings.exclude, *self.exclude))
        return Project.read(self.root, settings, alone=self.stands_alone)

    @cached_property
    def source_names(self) -> set[str]:
        """Of the functions and classes that the sources define."""
        nodes = (node for path, text in self.sources.items() for node in parse_source(text, path).body)
        return {node.name for node in nodes if isinstance(node, Function | ast.ClassDef)}

    @cached_property
    def mask(self) -> Mask:
        """For all the project's secrets but the strings of a source, which is there to be shown."""
        secrets = (*self.tree.secrets, *secrets_in_options(self.tree.settings.options, self.tree.files))
        return mask_of(secret for secret in secrets if secret.origin not in self.sources)
