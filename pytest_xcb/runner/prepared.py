"""What is worked out once for a suite and shared by all its runs."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pytest_xcb.runner.child.protocol import Boot, ForkPoint, RunRequest
from pytest_xcb.runner.environment import outermost
from pytest_xcb.runner.settings import Settings, settings_for
from pytest_xcb.runner.suite import Job, Suite


@dataclass(frozen=True)
class ServerKey:
    """All that a server takes on before it forks."""

    settings: Settings
    pythonpath: tuple[str, ...]
    hidden: tuple[Path, ...]

    def boot(self, fork_point: ForkPoint) -> Boot:
        return Boot(
            arguments=list(self.settings.arguments),
            plugins=list(self.settings.plugins),
            fork_point=fork_point,
        )


class Prepared:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.key = ServerKey(settings_for(suite), suite.pythonpath, outermost(suite.hidden))
        self._names = {source: _import_names(source, suite) for source in suite.sources}
        self._has_conftest = any(path.rpartition("/")[2] == "conftest.py" for path in suite.files)
        self.top_modules = _top_modules(suite)

    def order(self, job: Job, finished: tuple[str, ...] = ()) -> RunRequest:
        return RunRequest(
            tests=list(self.suite.tests),
            sources=self._names,
            has_conftest=self._has_conftest,
            id_prefix=self.suite.id_prefix,
            untrusted=self.suite.untrusted,
            reverse=job.reverse,
            first=list(job.first),
            only_first=job.only_first,
            also_import=list(job.also_import),
            skip=[*job.skip, *finished],
            stop_at_failure=job.stop_at_failure,
            timed=job.allowances is None,
            keep_properties=job.keep_properties,
            measure=job.measure,
            swap=job.swap,
        )


def _import_names(source: str, suite: Suite) -> list[str]:
    """Its name by `pythonpath`, and by the packages around it in case `pythonpath` is wrong."""
    path = PurePosixPath(source)
    roots = [PurePosixPath(entry) for entry in suite.pythonpath if path.is_relative_to(entry)]
    outside = next(
        folder for folder in path.parents if not folder.name or f"{folder}/__init__.py" not in suite.files
    )
    if outside != path.parent or outside.name == "src":
        roots.append(outside)
    parts = [path.with_suffix("").relative_to(root).parts for root in roots]
    return list(dict.fromkeys(".".join(names).removesuffix(".__init__") for names in parts))


def _top_modules(suite: Suite) -> frozenset[str]:
    """The names that a fresh process would import from the staged tree."""
    names = set()
    for prefix in {"", *(f"{entry}/" for entry in suite.pythonpath if entry != ".")}:
        for path in suite.files:
            if path.startswith(prefix):
                top, _, rest = path.removeprefix(prefix).partition("/")
                if rest == "__init__.py" or (not rest and top.endswith((".py", ".so"))):
                    names.add(top.partition(".")[0])
    return frozenset(names - {"__main__"})
