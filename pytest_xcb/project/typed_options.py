"""The part of a typed pytest command that a contract's runs get: its configuration file and its settings."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_xcb.project.invocation import Invocation

_STARTS_OPTION = re.compile(r"--?[A-Za-z]")
# These choose or repeat the typed run's own items, or concern its output. Each is the start of a name.
_OF_THAT_RUN = """xcb- config-file rootdir confcutdir pyargs deselect ignore= ignore-glob splits= splitting-
    group= shard-id num-shards test-group picked testmon reruns only-rerun rerun-except force-flaky retries
    count= repeat-scope flake-finder flake-runs timeout= session-timeout maxfail exitfirst numprocesses dist=
    tx= verbos quiet= tb= color= capture= durations junit cov= cov- html= basetemp cache-clear"""
_IS_OF_THAT_RUN = re.compile("--(?:{})".format("|".join(_OF_THAT_RUN.split()))).match
_IS_SETTING = re.compile(r"--|-o|-(?!V)[A-Z]").match
"""Of the short options, pytest leaves the capitals to projects, and has `-W` and `-o` for settings."""


def settings_among(words: Sequence[str], *, with_plugins: bool) -> Iterator[str]:
    """`-p` may name a module that is hidden from a candidate, so without `with_plugins` it only blocks."""
    for option in _options(words):
        name, value = _name_and_value(option)
        if name == "-p":
            yield from [f"-p{value}"] * (with_plugins or value.startswith("no:"))
        elif _IS_SETTING(name) and not _IS_OF_THAT_RUN(f"{name}="):
            yield from option


def typed_configuration(words: Sequence[str], folder: Path, root: Path) -> Invocation | None:
    """What pytest makes of `-c FILE`, typed in `folder`, for the project at `root`."""
    given = dict(map(_name_and_value, _options(words)))
    if (name := given.get("-c", given.get("--config-file"))) is None:
        return None
    file = Path(os.path.normpath(folder / name))
    beside = file.parent.resolve() if file.is_file() else root
    rootdir, confcutdir = (
        os.path.relpath((folder / given.get(option, beside)).resolve(), root)
        for option in ("--rootdir", "--confcutdir")
    )
    config = os.path.relpath(beside / file.name, root) if file.is_file() else None
    return Invocation(config=config, rootdir=rootdir, confcutdir=confcutdir).nested(root)


def _options(words: Sequence[str]) -> list[list[str]]:
    """Each option with the words that follow it."""
    options: list[list[str]] = []
    for word in words:
        if _STARTS_OPTION.match(word):
            options.append([word])
        elif options and word != "--":
            options[-1].append(word)
    return options


def _name_and_value(option: Sequence[str]) -> tuple[str, str]:
    first, *rest = option
    name, value = first.partition("=")[::2] if first.startswith("--") else (first[:2], first[2:])
    return name, value or "".join(rest[:1])
