"""Files as people save them, read into one form: LF line ends and no BOM."""

import ast
import codecs
import hashlib
import io
import re
import stat
import tokenize
import warnings
from pathlib import Path

from pytest_xcb import limits
from pytest_xcb.diagnostics import Code
from pytest_xcb.diagnostics import contracts as codes

_UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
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


def decode_text(data: bytes, name: str, encoding: str = "utf-8") -> str:
    """Also reads UTF-16 with a BOM, which Notepad and PowerShell's `>` write."""
    if data.startswith(_UTF16_BOMS):
        encoding = "utf-16"
    try:
        text = data.removeprefix(codecs.BOM_UTF8).decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise codes.CONTRACT_FILE_UNREADABLE.error(name, detail=f"Line {line} is not {encoding}.") from None
    if "\0" in text:
        raise codes.CONTRACT_FILE_UNREADABLE.error(name, detail="It holds NUL bytes.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_source(data: bytes, name: str) -> str:
    """Python source, read as Python would read it."""
    if data.startswith(_UTF16_BOMS):
        raise codes.CONTRACT_FILE_UNREADABLE.error(name, detail="It is UTF-16, which Python does not read.")
    try:
        return decode_text(data, name, _declared_encoding(data))
    except (SyntaxError, LookupError):
        detail = "Its coding line is missing, or names no usable encoding."
        raise codes.CONTRACT_FILE_UNREADABLE.error(name, detail=detail) from None


def encode_source(text: str) -> bytes:
    """The bytes that Python reads back as `text`."""
    return text.encode(source_encoding(text), "backslashreplace")


def source_encoding(text: str) -> str:
    try:
        return _declared_encoding(text[:4096].encode("ascii", "replace"))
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


def _declared_encoding(data: bytes) -> str:
    head = io.BytesIO(_LINE_END.sub(b"\n", data[:4096]))
    # Only the coding line matters here, and the tokenizer refuses other bytes beside it.
    encoding, _ = tokenize.detect_encoding(lambda: re.sub(rb"[\x80-\xff]", b"", head.readline()))
    return encoding
