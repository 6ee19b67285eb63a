"""Which files some code names: the modules that it imports, and the data that its strings may lead to."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath

EXACTLY = 3
"""The weight of a file's own name. A folder on its path, or a pattern that fits it, weighs 1."""

_STRING = re.compile(rb""""([^"\n]{1,300})"|'([^'\n]{1,300})'""")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[sdr]|%\(\w+\)s")
_IMPORT = re.compile(
    rb"(?:^|[;:\r])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|(?:\\\r?\n|[^\n#;])+)",
    re.MULTILINE,
)
_IMPORTS_BY_NAME = re.compile(rb"import_module|__import__|importorskip|from_object|pytest_plugins|_APPS\b")
_DOTTED = re.compile(r"[\w.]*")


def strings_in(data: bytes) -> set[str]:
    """By a pattern, not the parser: it must be quick on a whole project, and work on templates."""
    return {os.fsdecode(double or single) for double, single in _STRING.findall(data)}


class PathMentions:
    """The parts of paths in some strings. `f"{name}.json"` and `".json"` both count as `*.json`."""

    def __init__(self, strings: Iterable[str]) -> None:
        self.parts = {
            part for string in strings for part in re.split(r"[/\\]", _PLACEHOLDER.sub("*", string))
        }

    @classmethod
    def of(cls, files: Iterable[bytes]) -> "PathMentions":
        return cls(string for data in files for string in strings_in(data))

    def names(self, path: str) -> bool:
        return posixpath.basename(path) in self.parts

    def weight(self, path: str, folders: Sequence[str]) -> int:
        """`folders` are those on its path whose names tell something."""
        own = EXACTLY if self.names(path) else bool(self._patterns.match(posixpath.basename(path)))
        return own + sum(folder in self.parts for folder in folders)

    @cached_property
    def _patterns(self) -> re.Pattern[str]:
        suffixes = (f"*{part}" for part in self.parts if re.fullmatch(r"\.[\w.]+", part))
        globs = (part for part in self.parts if "*" in part and re.fullmatch(r"[\w.*?-]+", part))
        telling = [glob for glob in (*suffixes, *globs) if re.search(r"[A-Za-z]{2}", glob)]
        return re.compile("|".join(map(fnmatch.translate, telling)) or "(?!)")


class ImportGraph:
    """Which of a project's modules each may import, by a statement or by a name in a string."""

    def __init__(self, files: Mapping[str, bytes], pythonpath: Sequence[str]) -> None:
        self.modules = {path: data for path, data in files.items() if path.endswith(".py")}
        self._roots = (*pythonpath, ".")
        self._words = {part for path in self.modules for part in path.removesuffix(".py").split("/")}
        self._imports: dict[str, set[str]] = {}

    def imports(self, path: str) -> set[str]:
        """With the packages around it, which Python imports first."""
        if path not in self._imports:
            above = [str(folder) for folder in PurePosixPath(path).parents]
            packages = {f"{folder}/__init__.py" for folder in above} & self.modules.keys()
            names = set(_imported_names(self.modules.get(path, b"")))
            self._imports[path] = (packages | self.named(names, above)) - {path}
        return self._imports[path]

    def named(self, names: Iterable[str], above: Sequence[str] = ()) -> set[str]:
        """The modules on the way to these dotted names. One that ends in a dot is any module of a package."""
        found = set()
        for name in names:
            parts = name.strip(".").split(".")
            if parts[0] not in self._words:
                continue
            level = len(name) - len(name.lstrip("."))
            plain = (folder for folder in above if f"{folder}/__init__.py" not in self.modules)
            for base in above[level - 1 : level] if level else (*self._roots, *above[:1], *plain):
                for length in range(1, len(parts) + 1):
                    stem = posixpath.normpath(posixpath.join(base, *parts[:length]))
                    found |= {f"{stem}.py", f"{stem}/__init__.py"} & self.modules.keys()
                if name.endswith("."):
                    found |= {path for path in self.modules if posixpath.dirname(path) == stem}
        return found

    def closure(self, start: Iterable[str], without: Collection[str] = ()) -> set[str]:
        found = set(start) & self.modules.keys()
        waiting = list(found)
        while waiting:
            new = {path for path in self.imports(waiting.pop()) - found if path not in without}
            found |= new
            waiting += new
        return found

    def package_of(self, path: str) -> str | None:
        """The outermost folder above a file that has an `__init__.py`."""
        above = map(str, reversed(PurePosixPath(path).parents[:-1]))
        return next((folder for folder in above if f"{folder}/__init__.py" in self.modules), None)


def _imported_names(data: bytes) -> Iterator[str]:
    for package, names in _IMPORT.findall(data):
        prefix = os.fsdecode(package)
        yield prefix if prefix.strip(".") and not prefix.endswith(".") else ""
        for name in re.findall(r"[\w.]+", re.sub(r"#.*|\bas\s+\w+", "", os.fsdecode(names))):
            yield f"{prefix}{name}" if not prefix.strip(".") else f"{prefix}.{name}"
    by_name = bool(_IMPORTS_BY_NAME.search(data))
    for string in strings_in(data):
        if string.endswith(".py"):
            yield string.removesuffix(".py").replace("/", ".").strip(".")
        elif (dotted := _DOTTED.match(string)) and string[dotted.end() :][:1] in ("", ":", "{", "%"):
            is_whole = "." in dotted[0].strip(".") and not dotted[0].endswith(".")
            if by_name or is_whole:
                yield dotted[0]
