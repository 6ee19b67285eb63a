"""How plain pytest would be started on a project: in which folder, with which configuration and options."""

import ast
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from pytest_xcb.project.pytest_config import CONFIG_FILES, project_options
from pytest_xcb.project.walk import list_files


@dataclass(frozen=True)
class Invocation:
    """What pytest chose, or would choose. Paths are relative to the project, and may begin with `../`."""

    options: tuple[str, ...] = ()
    """The command line, less our own options and the paths of tests."""
    python_options: tuple[str, ...] = ()
    """Those of the interpreter that change what code does, such as `-W error`."""
    folder: str = "."
    """The working folder."""
    config: str | None = None
    rootdir: str = "."
    confcutdir: str = "."
    nesting: str = "."
    """The path down to the project from the topmost of these folders."""
    is_in_a_package: bool = False
    """That folder is a package, which pytest imports by its name. So `nesting` begins with the name."""
    started_as: Literal["pytest", "python -m pytest"] | None = None
    """The second puts the working folder on `sys.path`. If it is neither, all the project can be imported."""

    def nested(self, root: Path) -> "Invocation":
        """With `nesting` for the project at `root`."""
        paths = (self.folder, self.config or ".", self.rootdir, self.confcutdir)
        levels = max(PurePosixPath(path).parts.count("..") for path in paths)
        return replace(self, nesting="/".join(root.parts[len(root.parts) - levels :]) or ".")

    def top(self, root: Path) -> Path:
        """The topmost folder, for the project at `root`."""
        return [root, *root.parents][len(PurePosixPath(self.nesting).parts) - self.is_in_a_package]

    def files_above(self, root: Path) -> dict[str, bytes]:
        """The configuration and the conftests above the project, with the modules beside that they import."""
        paths = [self.config] if self.config and self.config.startswith("../") else []
        for level in range(1, PurePosixPath(self.confcutdir).parts.count("..") + 1):
            above = "../" * level
            if (conftest := root / above / "conftest.py").is_file():
                paths += (above + path for path in _with_imports(conftest, root))
        return {path: (root / path).read_bytes() for path in paths if os.access(root / path, os.R_OK)}


def plugin_options(shell: Mapping[str, str]) -> list[str]:
    """What pytest's variables say of plugins, as options."""
    named = [f"-p{name.strip()}" for name in shell.get("PYTEST_PLUGINS", "").split(",") if name]
    return named + ["--disable-plugin-autoload"] * bool(shell.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"))


def invocation_for(files: Mapping[str, bytes], tests: Sequence[str], root: Path | None = None) -> Invocation:
    """For `pytest TESTS` in the project's folder. With its real `root`, the search goes on above it."""
    start = PurePosixPath(
        posixpath.commonpath([posixpath.dirname(t.partition("::")[0]) for t in tests] or [""])
    )
    folders = [*map(str, (start, *start.parents))]
    folders += ("/".join([".."] * level) for level in range(1, len(root.parts) if root else 0))
    for folder in folders:
        found = {name: files.get(posixpath.normpath(f"{folder}/{name}")) for name in CONFIG_FILES}
        if root and folder.startswith(".."):
            found = {
                name: (root / folder / name).read_bytes()
                for name in found
                if (root / folder / name).is_file()
            }
        if name := project_options({name: data for name, data in found.items() if data is not None})[0]:
            config = posixpath.normpath(f"{folder}/{name}")
            invocation = Invocation(config=config, rootdir=folder, confcutdir=folder)
            return invocation.nested(root) if root else invocation
    return Invocation()


def _with_imports(conftest: Path, root: Path) -> Iterator[str]:
    folder, pending, seen = conftest.parent.resolve(), ["conftest", "__init__"], set()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        is_package = (folder / name).is_dir() and not root.is_relative_to(folder / name)
        for path in list_files(folder, under=name) if is_package else [f"{name}.py"]:
            yield path
            if path.endswith(".py"):
                pending += _imported_names(folder / path)


def _imported_names(module: Path) -> Iterator[str]:
    """The first part of each name that it imports, or lists in `pytest_plugins`."""
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(module.read_bytes())):
            names: list[object] = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                names = [node.module]
            elif isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "pytest_plugins":
                names = [part.value for part in ast.walk(node.value) if isinstance(part, ast.Constant)]
            yield from filter(str.isidentifier, (str(name).partition(".")[0] for name in names if name))
