"""Drops tests from a candidate's files, as a person would edit them.

Nothing here has to be right for a verdict to be right: the edited files are judged again.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath


def prune(files: Mapping[str, str], collected: Sequence[str], unwanted: Collection[str]) -> dict[str, str]:
    """The files without the `unwanted` tests, which may name whole files too."""
    from pytest_xcb.source.pruning.editing import prune_file  # LibCST is slow to import.

    pruned = {}
    for name, text in files.items():
        cases = {
            test.partition("::")[2]: test in unwanted for test in collected if test.startswith(f"{name}::")
        }
        module = re.compile(rf"\b{re.escape(PurePosixPath(name).stem)}\b")
        importers = [other for key, other in files.items() if key != name and module.search(other)]
        if name in unwanted or (cases and all(cases.values()) and not importers):
            continue
        pruned[name] = prune_file(name, text, cases, tidy=not importers) if any(cases.values()) else text
    return pruned
