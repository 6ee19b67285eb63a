"""Which of a project's files may be shown to untrusted code."""

import fnmatch
import os
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from pytest_xcb import limits
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project import catalog
from pytest_xcb.vendors import VENDORS


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())), re.IGNORECASE)


_TOOL_FOLDERS = _any_of(
    ".git .hg .svn .bzr .jj __pycache__ .*_cache .cache .hypothesis .tox .nox .eggs .venv* node_modules "
    "site-packages __pypackages__ htmlcov .ipynb_checkpoints .history .idea .vscode "
    ".ssh .aws .azure .gnupg .kube .docker .secrets .direnv " + " ".join(f".{name}" for name in VENDORS)
)
_CI_FOLDERS = (".github", ".gitlab", ".circleci", ".ci")
BUILD_FOLDERS = ("build", "dist", "_build", "wheelhouse", "mutants")
_CLUTTER = _any_of(
    f".git *.pyc *.pyo .coverage .coverage.* .DS_Store {catalog.SETTINGS} {catalog.LOCK} "
    f"{catalog.JOURNAL} .xcb-*.new"
)
_SECRETS = _any_of(
    ".env .env.* *.env .envrc .netrc _netrc .pypirc .npmrc .pgpass .htpasswd .git-credentials *.key *.p12 "
    "*.pfx *.jks *.keystore *.kdbx *.ppk *.tfstate *.tfvars id_rsa id_dsa id_ecdsa id_ed25519 auth.json "
    "credentials credentials.json credentials.toml credentials.y*ml .credentials* .secrets* secrets.json "
    "secrets.toml secrets.y*ml service-account*.json client_secret*.json"
)
_BACKUPS = _any_of("*~ #*# .#* .*.sw? *.bak *.orig *.rej *.old *.save *.backup")
_ARCHIVES = _any_of("*.zip *.whl *.egg *.pyz *.tar *.tar.* *.tgz *.tbz2 *.txz *.7z *.rar *.bundle")
_CODE = (".py", ".pyc", ".patch", ".diff")
_WORKTREE = re.compile(rb"gitdir: .*/worktrees/[^/]+")
_RECEIPT = re.compile(r"\d{6}-.*\.json")


def is_backup(name: str) -> bool:
    return bool(_BACKUPS.match(name))


def is_named_as_secret(name: str) -> bool:
    return bool(_SECRETS.match(name))


def list_files(
    root: Path, exclude: Sequence[str] = (), under: str = ".", skip: Container[str] = ()
) -> list[str]:
    """Sorted and relative to `root`. A link counts only for what it reaches among the other files."""
    sizes: dict[str, int] = {}
    links = []
    for path, entry in _entries(root / under, "" if under == "." else f"{under}/", exclude, skip):
        if entry.is_symlink():
            links.append(path)
        else:
            sizes[path] = entry.stat().st_size
        if len(sizes) > limits.STAGED_FILES:
            raise too_large(dict.fromkeys(sizes, 1), f"{limits.STAGED_FILES} files")
    real = dict(sizes)
    for link in links:
        target = Path(os.path.relpath(os.path.realpath(root / link), os.path.realpath(root))).as_posix()
        sizes |= {link + path[len(target) :]: size for path, size in real.items() if is_within(path, target)}
    if sum(sizes.values()) > limits.STAGED_BYTES:
        raise too_large(sizes, f"{limits.STAGED_BYTES // limits.MIB} MiB")
    return sorted(sizes)


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Nothing is within `.`, the root."""
    return path == folder or path.startswith(f"{folder}/")


def holds_our_files(folder: Path) -> bool:
    """Whether this is a contract, its faults or reference tests, or a run, and not a namesake of one."""
    if catalog.is_contract(folder) or _is_run(folder):
        return True
    hideouts = (catalog.FAULTS, catalog.REFERENCE_TESTS)
    if folder.name in hideouts and catalog.contract_names(folder.parent):
        return not any(name.endswith(".py") for name in _names(folder))
    if folder.parent.name in hideouts:
        contract = folder.parent.parent / catalog.CONTRACTS / folder.name
        return catalog.is_contract(contract) or any(name.endswith(".patch") for name in _names(folder))
    return False


def _entries(
    folder: Path, prefix: str, exclude: Sequence[str], skip: Container[str]
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        path = prefix + entry.name
        if path in skip or matches_any(path, exclude):
            continue
        if entry.is_dir(follow_symlinks=False):
            if not skips_folder(Path(entry.path), top=not prefix):
                yield from _entries(Path(entry.path), f"{path}/", exclude, skip)
        elif (entry.is_symlink() or entry.is_file()) and not skips_file(Path(entry.path), path):
            yield path, entry


def matches_any(path: str, patterns: Sequence[str]) -> bool:
    """Whether a glob pattern matches the whole path, or its last part."""
    name = path.rpartition("/")[2]
    plain = (pattern.removeprefix("./").rstrip("/") for pattern in patterns)
    return any(fnmatch.fnmatchcase(path, p.lstrip("/")) or fnmatch.fnmatchcase(name, p) for p in plain)


def may_lie_below(pattern: str, folder: str) -> bool:
    """Whether a pattern with folders in it leads through this one."""
    wanted, parts = pattern.removeprefix("./").strip("/").split("/"), folder.split("/")
    return len(wanted) > len(parts) and all(map(fnmatch.fnmatchcase, parts, wanted))


def is_linked_worktree(folder: Path) -> bool:
    """Another checkout, made by `git worktree add`. A submodule has such a file too, but leads elsewhere."""
    return bool(_WORKTREE.fullmatch(_head(folder / ".git").strip()))


def skips_folder(folder: Path, *, top: bool) -> bool:
    name = folder.name
    if _TOOL_FOLDERS.match(name) or (top and name.startswith(".") and name not in _CI_FOLDERS):
        return True
    inside = _names(folder)
    if {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"} & inside or {"HEAD", "objects", "refs"} <= inside:
        return True
    if ".git" in inside and is_linked_worktree(folder):
        return True
    beside_project = name in BUILD_FOLDERS and (top or _names(folder.parent) & set(catalog.PROJECT_MARKERS))
    return bool(beside_project and "__init__.py" not in inside) or holds_our_files(folder)


def skips_file(file: Path, path: str) -> bool:
    name = file.name
    if _CLUTTER.match(name) or _SECRETS.match(name) or is_backup(name):
        return True
    if name.lower().endswith(".pem"):  # A bundle of certificates is package data.
        return b"PRIVATE KEY" in _head(file)
    return bool(_ARCHIVES.match(name)) and not _is_packaged_data(file, path)


def _is_packaged_data(archive: Path, path: str) -> bool:
    """An archive inside a package, with no code in it, such as a table of time zones."""
    if not any(os.path.exists(folder / "__init__.py") for folder in archive.parents[: path.count("/")]):
        return False
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                names = zipped.namelist()
        else:
            with tarfile.open(archive) as tarred:
                names = tarred.getnames()
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile):
        return False
    return not any(name.endswith(_CODE) or _ARCHIVES.match(name) for name in names)


def _is_run(folder: Path) -> bool:
    inside = _names(folder)
    if "report.json" in inside and b'"schema_version"' in (head := _head(folder / "report.json")):
        return b'"attempts"' in head or b'"mutants"' in head or "receipts" in inside
    if "receipts" not in inside:
        return False
    receipts = _names(folder / "receipts")
    if any(map(_RECEIPT.fullmatch, receipts)):
        return True
    has_code = any(name.endswith(".py") for name in inside | receipts)
    return not has_code and (folder.parent.name == catalog.REPORTS or "report.json" in inside)


def _names(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def _head(file: Path) -> bytes:
    try:
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(limits.MIB)
    except OSError:
        pass
    return b""


def too_large(weights: dict[str, int], limit: str) -> Exception:
    by_top: Counter[str] = Counter()
    for path, weight in weights.items():
        by_top[path.partition("/")[0]] += weight
    largest = by_top.most_common(1)[0][0]
    return codes.PROJECT_TOO_LARGE.error(largest, detail=f"That is its largest part. The limit is {limit}.")
