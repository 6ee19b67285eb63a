"""The first line of a generated patch, by which a later command knows that it may replace the file."""

import re
from dataclasses import dataclass

from pytest_xcb.diagnostics.evidence import FORMAT_TOO_NEW
from pytest_xcb.source.text import digest

FORMAT = 1
_VERSION = re.compile(rb"(?:\xef\xbb\xbf)?xcb-mutant: format=(\d{1,9}) ")
# Python converts no number of more digits.
_FIELDS = re.compile(rb"max=(\d{1,4300}|all) seed=(-?\d{1,4300}) check=(\w+)\r?\n")


@dataclass(frozen=True)
class Sampling:
    """The `--max` and `--seed` with which mutants are drawn."""

    count: int | None = None
    seed: int = 0


def stamp(patch: str, sampling: Sampling) -> bytes:
    body = patch.encode()
    fields = f"max={sampling.count or 'all'} seed={sampling.seed} check={_check(body)}"
    return f"xcb-mutant: format={FORMAT} {fields}\n".encode() + body


def sampling_of(path: str, data: bytes) -> Sampling | None:
    """None for a file that a person wrote, or has edited since."""
    if not (version := _VERSION.match(data)):
        return None
    if int(version[1]) > FORMAT:
        raise FORMAT_TOO_NEW.error(path)
    fields = _FIELDS.match(data, version.end())
    if not fields or fields[3].decode() != _check(data[fields.end() :]):
        return None
    return Sampling(None if fields[1] == b"all" else int(fields[1]), int(fields[2]))


def _check(body: bytes) -> str:
    # Commit hooks trim white space from line ends, and that is no edit.
    return digest(b"\n".join(line.rstrip() for line in body.rstrip().splitlines()))[:12]
