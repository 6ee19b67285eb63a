"""Which of the shell's variables a run gets."""

import fnmatch
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from pytest_xcb.masking import SHORTEST_SECRET
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.vendors import VENDORS


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())))


# These choose among configurations, and are no secret.
_PLAIN_CONFIGURATION = _any_of(
    "DJANGO_SETTINGS_MODULE DJANGO_CONFIGURATION FLASK_APP FLASK_ENV FLASK_DEBUG MPLBACKEND QT_QPA_PLATFORM "
    "SDL_VIDEODRIVER SDL_AUDIODRIVER TZ LD_LIBRARY_PATH DYLD_LIBRARY_PATH OPENBLAS_CORETYPE"
)
_OF_THE_TERMINAL = _any_of("TERM COLORTERM TERM_PROGRAM LANG LANGUAGE LC_* SHELL")
# These describe the process that runs us, or lead to folders that a run has its own of.
_OF_THIS_PROCESS = _any_of(
    "_ PWD OLDPWD SHLVL HOME TMP TEMP TMPDIR XDG_* XCB_* PYTEST_CURRENT_TEST PYTEST_VERSION PYTEST_XDIST_* "
    "PYTEST_DEBUG* COV_CORE_* COVERAGE_* PYTHONPATH PYTHONHASHSEED PYTHONPYCACHEPREFIX PYTHONSTARTUP "
    "PYTHONINSPECT PYTHONDONTWRITEBYTECODE NUMBA_CACHE_DIR MPLCONFIGDIR HYPOTHESIS_STORAGE_DIRECTORY "
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_PREFIX GIT_COMMON_DIR GIT_OBJECT_DIRECTORY "
    "PYTEST_ADDOPTS PYTEST_PLUGINS PYTEST_DISABLE_PLUGIN_AUTOLOAD "  # They become arguments.
    "GITHUB_STEP_SUMMARY GITHUB_OUTPUT GITHUB_ENV GITHUB_PATH GITHUB_STATE"
)


def variables_for(settings: ProjectSettings, *, inherit: bool) -> dict[str, str]:
    """The named ones and plain configuration; with `inherit`, the rest of the shell's too."""
    passed = {
        name: value
        for name, value in settings.shell.items()
        if _PLAIN_CONFIGURATION.match(name) or (inherit and not _is_ours(name))
    }
    return passed | dict(settings.env)


def personal_names(variables: Mapping[str, str], public: Collection[bytes]) -> tuple[str, ...]:
    """Those whose values must not be stored: all but the short, the plain, and what `public` files have."""
    return tuple(
        name
        for name, value in variables.items()
        if len(value) >= SHORTEST_SECRET
        and value not in ("localhost", "127.0.0.1")
        and not (_PLAIN_CONFIGURATION.match(name) or _OF_THE_TERMINAL.match(name))
        and not _stands_in(os.fsencode(value), public)
    )


def _stands_in(value: bytes, files: Collection[bytes]) -> bool:
    return any(value in data for data in files)


def withheld_names(settings: ProjectSettings, passed: Mapping[str, str]) -> tuple[str, ...]:
    """Without those that every run has its own value for."""
    missing = settings.shell.keys() - passed.keys() - {"PATH", "LANG"}
    return tuple(sorted(name for name in missing if not _is_ours(name)))


def _is_ours(name: str) -> bool:
    logins = (vendor.token_variable for vendor in VENDORS.values())
    return name in logins or bool(_OF_THIS_PROCESS.match(name))


def paths_named(variables: Mapping[str, str]) -> Iterator[Path]:
    """The folders of programs and libraries, and single files such as `SSL_CERT_FILE`."""
    home = Path(os.path.expanduser("~"))
    for name, value in variables.items():
        if name in ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"):
            folders = (Path(entry) for entry in value.split(os.pathsep) if os.path.isabs(entry))
            yield from (folder for folder in folders if not home.is_relative_to(folder))
        elif os.path.isabs(value) and os.path.isfile(value):
            yield Path(value)
