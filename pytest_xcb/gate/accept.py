"""`xcb accept`: finds what an id names, and records it."""

from pathlib import Path

from msgspec.structs import replace

from pytest_xcb.diagnostics.gate import FINDING_UNKNOWN
from pytest_xcb.gate.edits import text_or_empty
from pytest_xcb.mutants.generator import id_prefix
from pytest_xcb.project import catalog
from pytest_xcb.project.model import Project
from pytest_xcb.reporting.findings import MODULE_LEVEL
from pytest_xcb.sandbox.git import head_commit
from pytest_xcb.scan import acceptances
from pytest_xcb.scan.acceptances import FILE, FORMAT, Acceptance, ModulePlaces
from pytest_xcb.scan.gitdiff import answer
from pytest_xcb.scan.subject import Subject
from pytest_xcb.source.text import read_file
from pytest_xcb.transaction import Backup, FileChange, commit, revision
from pytest_xcb.verdict.results import function_of

BASE = "base"
"""The id of a base that the gate could not run."""
_ATTRIBUTES = ".gitattributes"


def accept(project: Path, id: str, reason: str, backup: Backup | None = None) -> tuple[Acceptance, list[str]]:
    """Returns the new entry and the files written. An earlier entry for the same thing is replaced."""
    entry = _resolve(
        Subject(Project.read(project)),
        Acceptance(FORMAT, id, reason, (head_commit(project) or "")[:12]),
    )
    data = acceptances.read_bytes(project)
    others = [other for other in acceptances.decode(data) if _subject(other) != _subject(entry)]
    changes = [
        FileChange(FILE, None if data is None else revision(data), acceptances.encode([*others, entry]))
    ]
    if data is None and answer(project, "check-attr", "merge", "--", FILE).endswith("unspecified"):
        changes.append(_merging_by_union(project))
    commit(project, changes, backup)
    return entry, [change.path for change in changes]


def _subject(entry: Acceptance) -> object:
    return (entry.path, entry.function, entry.code) if entry.code else entry.id


def _resolve(subject: Subject, entry: Acceptance) -> Acceptance:
    project, (path, _, name) = subject.root, entry.id.partition("::")
    is_contract = path.rpartition("/")[0] == catalog.CONTRACTS and answer(
        project, "log", "-1", "--format=%h", "--", path
    )
    if entry.id == BASE or is_contract or (path and not name and _is_file_or_submodule(project / path)):
        return entry
    if name and path in subject.test_side and function_of(name).rpartition("::")[2] in subject.text(path):
        return replace(entry, id=function_of(entry.id))
    if name and path in subject.sources:
        function, places = "" if name == MODULE_LEVEL else name, ModulePlaces(path, subject.text(path))
        if function in places:
            return replace(entry, path=path, function=function, code=places.of_function(function))
    for source in (source for source in subject.sources if entry.id.startswith(id_prefix(source))):
        places = ModulePlaces(source, text_or_empty(subject, source))
        for mutant in (mutant for mutant in places.mutants if mutant.id == entry.id):
            code, within = places.of_line(mutant), places.of_body(mutant.function)
            return replace(entry, path=source, function=mutant.function, code=code, within=within)
    raise FINDING_UNKNOWN.error(entry.id)


def _is_file_or_submodule(path: Path) -> bool:
    return path.is_file() or (
        path.is_dir() and answer(path.parent, "ls-files", "--", f":(literal){path.name}") == path.name
    )


def _merging_by_union(project: Path) -> FileChange:
    """With this attribute Git keeps the lines that two branches add, and reports no conflict."""
    data = read_file(project / _ATTRIBUTES, _ATTRIBUTES) if (project / _ATTRIBUTES).exists() else None
    ending = b"\r\n" if b"\r\n" in (data or b"") else b"\n"
    kept = data + ending * (not data.endswith(b"\n")) if data else b""
    return FileChange(
        _ATTRIBUTES, None if data is None else revision(data), kept + f"{FILE} merge=union".encode() + ending
    )
