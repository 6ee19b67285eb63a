"""What is worked out once for a suite and shared by all its runs."""

import posixpath
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pytest_xcb.project.secret_values import mask_of
from pytest_xcb.project.surroundings import Access
from pytest_xcb.runner.bytecode import Bytecode
from pytest_xcb.runner.child.protocol import Boot, ForkPoint, RunRequest
from pytest_xcb.runner.environment import outermost
from pytest_xcb.runner.suite import Job, Suite

_NO_CONFIGURATION = ".xcb-empty.ini"


@dataclass(frozen=True)
class ServerKey:
    """All that a server takes on before it forks. Paths are relative to the top of the staged tree."""

    python_options: tuple[str, ...]
    arguments: tuple[str, ...]
    config: tuple[str, bytes]
    root: str
    top: str
    """The highest folder that stands for a real one."""
    folder: str
    folders: tuple[str, ...]
    """Those that must exist for pytest to start."""
    pythonpath: tuple[str, ...]
    hidden: tuple[Path, ...]
    access: Access

    def boot(self, fork_point: ForkPoint) -> Boot:
        root, stage = (posixpath.relpath(f"/_/{path}", f"/_/{self.folder}") for path in (self.root, ".."))
        return Boot(arguments=list(self.arguments), root=root, stage=stage, fork_point=fork_point)


class Prepared:
    """A suite, with the way to start pytest for it and the names that it imports from its own tree."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.key = self._server_key()
        self._names = {source: _import_names(source, suite) for source in suite.sources}
        self.bytecode: Bytecode | None = None
        """Made for the first run that is not cold."""
        self.mask = mask_of(suite.secrets)
        self.staged_sources = [self.staged(source) for source in suite.sources]
        self.top_modules = _top_modules(suite)
        links = {self.staged(path): link for path, link in suite.surroundings.included.items()}
        self.links_inside = {path: link for path, link in links.items() if not path.startswith("../")}
        self.links_beside = {path[3:]: link for path, link in links.items() if path.count("../") == 1}
        """To what `xcb_include` names one folder above the staged tree. No run can read higher up."""

    def staged(self, path: str) -> str:
        """From the top of the staged tree, which may lie above the project."""
        return posixpath.normpath(f"{self.suite.invocation.nesting}/{path}")

    def _server_key(self) -> ServerKey:
        given = self.suite.invocation
        # With no file named, pytest would search for one above the staged tree.
        config = given.config or f"{given.rootdir}/{_NO_CONFIGURATION}"
        chosen = {"config-file": config, "rootdir": given.rootdir, "confcutdir": given.confcutdir}
        folder = self.staged(given.folder)
        arguments = (
            *given.options,
            *(["-o", "faulthandler_timeout=0"] if self.suite.strict else []),
            *(
                f"--{option}={posixpath.relpath(f'/{self.staged(path)}', f'/{folder}')}"
                for option, path in chosen.items()
            ),
        )
        return ServerKey(
            (*given.python_options, *["-P"] * (given.started_as != "python -m pytest")),
            arguments,
            (self.staged(config), self.suite.files.get(config, b"")),
            self.staged("."),
            given.nesting.partition("/")[0] if given.is_in_a_package else ".",
            folder,
            (folder, self.staged(given.rootdir), self.staged(given.confcutdir)),
            tuple(
                map(
                    self.staged,
                    (*self.suite.pythonpath, *(() if self.suite.only_pythonpath else (given.folder, "."))),
                )
            ),
            outermost(self.suite.hidden),
            self.suite.surroundings.access,
        )

    def request(self, job: Job, finished: tuple[str, ...] = (), libraries: str = "") -> RunRequest:
        suite = self.suite
        return RunRequest(
            tests=list(suite.tests),
            typed=list(suite.invocation.options),
            sources=self._names,
            id_prefix=suite.id_prefix,
            untrusted=suite.untrusted,
            strict=suite.strict,
            steady_cases={function: list(cases) for function, cases in suite.steady_cases.items()},
            reverse=job.reverse,
            only=None if job.only is None else list(job.only),
            collect_less=job.collect_less,
            mutated=job.mutated,
            warm_up=job.warm_up,
            skip=[*job.skip, *finished],
            stop_at_failure=job.stop_at_failure,
            to_end=job.to_end,
            timed=job.limits is None,
            keep_properties=job.keep_properties,
            measure=job.measure,
            secrets=self.mask.secrets,
            ignored_modules=list(suite.ignored_modules),
            personal_variables=list(suite.surroundings.personal),
            observe=job.observe,
            lookups=job.lookups,
            libraries=libraries,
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
    names = dict.fromkeys(".".join(names).removesuffix(".__init__") for names in parts)
    return [name for name in names if name != "__main__"]  # That one is pytest's own.


def _top_modules(suite: Suite) -> frozenset[str]:
    """The names that a fresh process would import from the staged tree."""
    names = set()
    entries = (*suite.pythonpath, suite.invocation.folder)
    for prefix in {"", *(f"{entry}/" for entry in entries if entry != ".")}:
        for path in suite.files:
            if path.startswith(prefix):
                top, _, rest = path.removeprefix(prefix).partition("/")
                if rest == "__init__.py" or (not rest and top.endswith((".py", ".so"))):
                    names.add(top.partition(".")[0])
    return frozenset(names - {"__main__"})
