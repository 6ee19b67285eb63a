"""Which test files a mutant could keep from being imported."""

import re
from collections import Counter
from functools import cached_property
from pathlib import PurePosixPath

from pytest_xcb.runner.child.reaching import BEFORE_TESTS
from pytest_xcb.scan.survey import Survey
from pytest_xcb.scan.suspects import files_of

_WORD = re.compile(rb"\w+")


class Exposure:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._test_files = set(files_of(survey.collected))

    def files(self, path: str, lines: range) -> set[str]:
        """All of them, unless these lines ran before the tests only for files that nothing else imports."""
        reach = self._survey.reach
        if reach is None or BEFORE_TESTS in reach.opaque:
            return self._test_files
        ran = reach.importers.get(path, {})
        importers = {file for line in lines for file in ran.get(line, ())}
        return importers if path not in importers and importers <= self._unnamed else self._test_files

    @cached_property
    def _unnamed(self) -> set[str]:
        """The test files that no other module names."""
        files = self._survey.suite.files
        words = {path: set(_WORD.findall(data)) for path, data in files.items() if path.endswith(".py")}
        mentions = Counter(word for found in words.values() for word in found)
        stems = {path: PurePosixPath(path).stem.encode() for path in self._test_files & words.keys()}
        return {
            path
            for path, stem in stems.items()
            if stem != b"__init__" and mentions[stem] == (stem in words[path])
        }
