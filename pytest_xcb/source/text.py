"""Files as people save them, read into one form: LF line ends and no BOM."""

import ast
import codecs
import hashlib
import io
import re
import stat
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from pytest_xcb import limits
from pytest_xcb.diagnostics import Code
from pytest_xcb.diagnostics import contracts as codes

_LINE_END = re.compile(rb"\r\n?")


def read_file(path: Path, name: str, limit: int = limits.TEXT_BYTES) -> bytes:
    """`name` is what a diagnostic calls the file."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise codes.CONTRACT_FILE_UNREADABLE.error(name, detail="It is not a regular file.")
        if status.st_size > limit:
            raise codes.CONTRACT_TOO_LARGE.error(name, detail=f"The limit is {limit // limits.MIB} MiB.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise codes.CONTRACT_FILE_MISSING.error(name) from None
    except OSError as error:
        raise codes.CONTRACT_FILE_UNREADABLE.error(name, detail=f"{error.strerror}.") from None


def decode_text(data: bytes, name: str) -> str:
    """UTF-8, or UTF-16 with a BOM, which Notepad and PowerShell's `>` write."""
    with _explained(name):
        return _normalized(webencodings.decode(data, "utf-8", errors="strict")[0], name)


def decode_source(data: bytes, name: str, encoding: str | None = None) -> str:
    """Python source, read as Python would read it. A part of a file needs the `encoding` of the whole."""
    with _explained(name):
        return _normalized(data.removeprefix(codecs.BOM_UTF8).decode(encoding or _declared(data)), name)


def _declared(data: bytes) -> str:
    """Python takes any bytes up to the coding line, where `tokenize` takes only UTF-8."""
    head = _LINE_END.sub(b"\n", data[:4096]).decode("ascii", "ignore").encode()
    return tokenize.detect_encoding(io.BytesIO(head).readline)[0]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        detail = f"Line {line} is not {error.encoding}."
        raise codes.CONTRACT_FILE_UNREADABLE.error(name, detail=detail) from None
    except (SyntaxError, LookupError, UnicodeError):
        detail = "Its coding line names no usable encoding."
        raise codes.CONTRACT_FILE_UNREADABLE.error(name, detail=detail) from None


def _normalized(text: str, name: str) -> str:
    if "\0" in text:
        raise codes.CONTRACT_FILE_UNREADABLE.error(name, detail="It holds NUL bytes.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encode_source(text: str) -> bytes:
    """The bytes that Python reads back as `text`."""
    return text.encode(source_encoding(text), "backslashreplace")


def source_encoding(text: str) -> str:
    """The encoding that the text's coding line names."""
    try:
        return _declared(text[:4096].encode("ascii", "ignore"))
    except SyntaxError:
        return "utf-8"


def parse_source(text: str, name: str, code: Code = codes.CONTRACT_SYNTAX_ERROR) -> ast.Module:
    """Compiles too, because the parser alone accepts a `return` outside a function."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, name, "exec", dont_inherit=True)
            return ast.parse(text)
    except SyntaxError as error:
        raise code.error(name, detail=f"Line {error.lineno}: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise code.error(name, detail="Python's compiler gives up on it.") from None


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, a form feed or U+2028 ends no line."""
    return io.StringIO(text, newline="\n").readlines()


def digest(data: bytes) -> str:
    """SHA-256, blind to a text's line ends and BOM."""
    if b"\0" not in data:
        data = _LINE_END.sub(b"\n", data.removeprefix(codecs.BOM_UTF8))
    return hashlib.sha256(data).hexdigest()
