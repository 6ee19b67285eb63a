"""Which values are a project's secrets: those in files that Git ignores, and in certain variables."""

import ast
import os
import posixpath
import re
import string
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.masking import SHORTEST_SECRET, Mask, is_secret_name, looks_like_token
from pytest_xcb.project import walk
from pytest_xcb.project.classify import defines_tests
from pytest_xcb.project.secret_files import LARGEST_SEARCHED
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.source.text import decode_source, parse_source

_MOST_DATA_BYTES = 4 * 1024 * 1024
_MOST_GUESSES = 500
_PUBLIC_TEXT = (".py", ".toml", ".ini", ".cfg", ".yml", ".yaml", ".json", ".html")
PLAIN_WORD = re.compile(r"[A-Z]?[a-z_]{1,15}")
# Stricter than `looks_like_token`, which `xterm-256color` and `app2.settings.test` pass.
_RANDOM_PART = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}")
_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[=:][ \t]*"""
    r"""(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'{\[,;&][^\s,;&]*))"""
)
_WHOLE_LINE = re.compile(r"^[ \t]*(?:export +)?([\w.-]+)[ \t]*[=:][ \t]*([^\s\"'{\[].*)", re.MULTILINE)
_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
_SHIFTED = str.maketrans("".join(_ALPHABETS), "".join(letters[1:] + letters[0] for letters in _ALPHABETS))


@dataclass(frozen=True)
class Secret:
    """A value that must not leave a run."""

    value: str
    origin: str
    """A file's path, or `$NAME` for a variable."""
    certain: bool
    """Its name or its place says that it is a password or a key."""

    @property
    def is_credential(self) -> bool:
        """Not a URL, whose scheme and host are common words. Its password is a secret of its own."""
        return (self.certain or looks_like_token(self.value)) and "://" not in self.value


def find_secrets(
    files: Mapping[str, bytes], ignored: Collection[str], private: Collection[str], settings: ProjectSettings
) -> tuple[Secret, ...]:
    """The arguments are those parts of a `Project`."""
    unshared = {
        path: data
        for path, data in files.items()
        if path in ignored or walk.is_named_as_secret(posixpath.basename(path))
    }
    shared = {p: d for p, d in files.items() if p not in unshared and p.endswith(_PUBLIC_TEXT)}
    tests = b"\n".join(data for path, data in shared.items() if defines_tests(data))
    code = b"\n".join(data for path, data in shared.items() if not defines_tests(data))
    names = os.fsencode("\n".join([*shared, *settings.shell.values(), *settings.env.values()]))
    modules = b"\n".join(data for path, data in unshared.items() if path.endswith(".py"))

    found = list(_in_variables(settings, (code, tests, modules)))
    guesses = data_bytes = 0
    # The smallest first: a settings file has few strings, and generated code has thousands.
    for path in sorted(unshared, key=lambda path: len(unshared[path])):
        if not walk.is_named_as_secret(posixpath.basename(path)):
            is_data = not path.endswith(".py")
            if path in private or (is_data and data_bytes > _MOST_DATA_BYTES):
                continue  # A build, a backup, a tool's folder or bulk.
            data_bytes += len(unshared[path]) * is_data
        own = in_file(path, unshared[path])
        unsure = sum(not secret.certain for secret in own)
        fits = 0 < unsure <= _MOST_GUESSES - guesses
        is_read = fits and any(_called(path) in text for text in (code, tests, modules, names))
        guesses += unsure * is_read
        found += (secret for secret in own if secret.certain or is_read)

    def is_public(secret: Secret) -> bool:
        """A password such as `postgres` is no secret where the project has the word. Nor is a default."""
        data = secret.value.encode(errors="backslashreplace")
        if PLAIN_WORD.fullmatch(secret.value):
            return data in code or data in tests or any(secret.value in path for path in shared)
        return not secret.certain and not secret.origin.startswith("$") and data in code

    return tuple(secret for secret in dict.fromkeys(found) if not is_public(secret))


def mask_of(secrets: Iterable[Secret]) -> Mask:
    by_value: dict[str, bool] = {}
    for secret in secrets:
        by_value[secret.value] = secret.is_credential or by_value.get(secret.value, False)
    return Mask(by_value)


def in_file(path: str, data: bytes) -> list[Secret]:
    """All the strings of a module. Of other text, the settings and words that look like secrets."""
    if path.endswith(".py"):
        with suppress(XcbError, RecursionError):
            strings = _strings(parse_source(decode_source(data, path), path), certain=False)
            return [found for node, certain in strings for found in _of(_text(node), path, certain)]
    name = posixpath.basename(path)
    if (len(data) > LARGEST_SEARCHED and not walk.is_named_as_secret(name)) or b"\0" in data:
        return []
    text = data[:LARGEST_SEARCHED].decode("utf-8-sig", "replace")
    is_secret_file = walk.is_named_as_secret(name) or is_secret_name(name)
    found: list[Secret] = []
    for key, *spellings in (*_SETTING.findall(text), *_WHOLE_LINE.findall(text)):
        value = "".join(spellings)
        if is_secret_file or is_secret_name(key) or "://" in value:
            found += _of(value, path, is_secret_name(key))
    for word in re.findall(r"[^\s\"'=,]+", text):
        if looks_like_token(word) or word == text.strip():
            found += _of(word, path, is_secret_file)
    return found


def scrambled(value: str) -> str:
    """Of the same length and shape, so that code which checks a key's form still runs."""
    return value.translate(_SHIFTED)


def replace_all(text: str, replacements: Mapping[str, str]) -> str:
    present = sorted((value for value in replacements if value in text), key=len, reverse=True)
    pattern = "|".join(map(re.escape, present))
    return re.sub(pattern, lambda found: replacements[found[0]], text) if present else text


def with_secrets_replaced(
    files: Mapping[str, bytes], secrets: Collection[Secret], replacements: Mapping[str, str]
) -> dict[str, bytes]:
    """A module that held a secret also loses its comments, where an old key may linger."""
    changed = dict(files)
    for path in {secret.origin for secret in secrets} & files.keys():
        changed[path] = os.fsencode(replace_all(os.fsdecode(files[path]), replacements))
        if path.endswith(".py"):
            with suppress(XcbError, RecursionError):
                tree = parse_source(decode_source(files[path], path), path)
                for node, _ in _strings(tree, certain=False):
                    text = replace_all(_text(node), replacements)
                    node.value = text.encode("latin-1", "replace") if isinstance(node.value, bytes) else text
                changed[path] = ast.unparse(tree).encode()
    return changed


def _in_variables(settings: ProjectSettings, texts: Collection[bytes]) -> Iterator[Secret]:
    """A value that looks random counts under any name, if the project's `texts` have that name."""
    named = settings.env
    for name, value in {**settings.shell, **named}.items():
        certain = is_secret_name(name) and name not in ("PWD", "OLDPWD")
        if os.path.isabs(value) and os.path.exists(value):
            with suppress(OSError):
                if certain and os.path.isfile(value) and os.path.getsize(value) <= LARGEST_SEARCHED:
                    inside = in_file(value, Path(value).read_bytes())
                    yield from (Secret(secret.value, f"${name}", secret.certain) for secret in inside)
        elif certain or name in named:
            yield from _of(value, f"${name}", certain)
        elif (
            looks_like_token(value)
            and _RANDOM_PART.search(value)
            and any(os.fsencode(name) in text for text in texts)
        ):
            yield Secret(value, f"${name}", False)
        else:
            yield from _in_url(value, f"${name}")


def _of(value: str, origin: str, certain: bool) -> Iterator[Secret]:
    if len(value := value.strip()) >= SHORTEST_SECRET:
        yield Secret(value, origin, certain)
        yield from _in_url(value, origin)


def _in_url(value: str, origin: str) -> Iterator[Secret]:
    return (Secret(form, origin, True) for form in url_credentials(value) if len(form) >= SHORTEST_SECRET)


def url_credentials(value: str) -> Iterator[str]:
    """A URL's password and the secrets in its query, as written and unquoted."""
    if "://" in value:
        in_query = (
            rest[-1] for key, *rest in _SETTING.findall(value.partition("?")[2]) if is_secret_name(key)
        )
        for part in filter(None, (*_IN_URL.findall(value), *in_query)):
            yield from {part, unquote(part)}


def _strings(node: ast.AST, *, certain: bool) -> Iterator[tuple[ast.Constant, bool]]:
    """Each string but docstrings, keys and variables' names, and whether it is under a secret's name."""
    children = [(child, "") for child in ast.iter_child_nodes(node)]
    match node:
        case ast.Constant(value=str() | bytes()):
            yield node, certain
        case ast.Expr(value=ast.Constant()):
            return
        case (
            ast.Assign(targets=[target, *_], value=value)
            | ast.AnnAssign(target=target, value=ast.expr() as value)
        ):
            children = [(value, ast.unparse(target))]
        case ast.Dict(keys=keys, values=values):
            children = [(v, ast.unparse(k) if k else "") for k, v in zip(keys, values, strict=True)]
        case ast.keyword(arg=str(name), value=value):
            children = [(value, name)]
        case ast.FunctionDef(name=name):
            children = [(child, name) for child, _ in children]
        case ast.Subscript(value=value):
            children = [(value, "")]
        case ast.Call(args=[ast.Constant(value=str(name)), *rest]) if re.fullmatch(r"[A-Z]+(_[A-Z]+)*", name):
            children = [(child, name) for child in (*rest, *node.keywords)]
    for child, label in children:
        yield from _strings(child, certain=certain or is_secret_name(label))


def _text(node: ast.Constant) -> str:
    return node.value.decode("latin-1") if isinstance(node.value, bytes) else str(node.value)


def _called(path: str) -> bytes:
    """The word by which code would import or open this file."""
    return os.fsencode(posixpath.basename(path.removesuffix("/__init__.py")).removesuffix(".py"))
