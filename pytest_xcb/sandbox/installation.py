"""The files that any jailed program needs: the system's programs and libraries, and this Python."""

import functools
import glob
import os
import site
import sys
from collections.abc import Iterator

from pytest_xcb.sandbox.macos import developer_paths

_CHECKOUT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_PACKAGE = os.path.join(_CHECKOUT, "pytest_xcb")

_PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_ETC = """alternatives crypto-policies group hosts ld.so.cache locale.alias localtime mime.types nsswitch.conf
    os-release passwd pki/ca-trust pki/tls/certs pki/tls/openssl.cnf protocols services ssl/cert.pem ssl/certs
    ssl/openssl.cnf terminfo timezone apache2/mime.types httpd/conf/mime.types"""
_STORES = ("/nix/store", "/gnu/store")
_MACOS = (
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Apple",
    "/Library/Developer/CommandLineTools",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/var/select",
    *(
        f"{brew}/{name}"
        for brew in ("/opt/homebrew", "/usr/local")
        for name in ("Cellar", "opt", "bin", "lib")
    ),
)
# Never a whole prefix: it can be a project (`python -m venv .`), a home folder, or `~/.local`.
_OF_A_PREFIX = """bin lib lib64 libexec include pyvenv.cfg share/zoneinfo share/terminfo share/git-core
    ssl/cacert.pem ssl/openssl.cnf Python Resources"""

MACHINE_FACTS = (
    *(f"/proc/{name}" for name in ("cpuinfo", "meminfo", "stat", "uptime", "version", "vmstat")),
    "/sys/devices/system/cpu",
    "/sys/devices/system/node",
    "/sys/kernel/mm/transparent_hugepage",
)
"""What libraries such as psutil, numba and NumPy read as they are imported."""

NETWORK_FILES = ("/etc/resolv.conf", "/etc/gai.conf", "/etc/host.conf", "/etc/ca-certificates")
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


@functools.cache
def system_paths() -> tuple[str, ...]:
    paths = [f"{root}/{name}" for root in ("", "/usr", "/usr/local") for name in _PROGRAM_FOLDERS]
    paths.remove("/share")  # Where it exists, it holds people's files.
    paths += [f"/etc/{name}" for name in _ETC.split()]
    paths += [*glob.glob("/etc/python3*"), *glob.glob("/etc/ld-musl-*"), *_STORES]
    return _existing([*paths, *((*_MACOS, *developer_paths()) if sys.platform == "darwin" else ())])


@functools.cache
def python_paths() -> tuple[str, ...]:
    prefixes = {sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix}
    paths = [os.path.join(prefix, name) for prefix in sorted(prefixes) for name in _OF_A_PREFIX.split()]
    if sys.prefix != sys.base_prefix:
        paths.append(os.path.join(sys.prefix, "share"))
    return _existing([*paths, *site_folders(), sys.executable, _PACKAGE])


def installation_folders() -> tuple[str, ...]:
    """Those of this Python and of pytest-xcb, of which a jail gets only a part. Never the home folder."""
    home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
    folders = map(os.path.realpath, (sys.prefix, sys.base_prefix, _CHECKOUT))
    return tuple(folder for folder in folders if not home.startswith(os.path.join(folder, "")))


def own_import_root() -> str:
    """It must be listed for `import pytest_xcb` to work, even when it is a hidden checkout."""
    return _CHECKOUT


@functools.cache
def editable_installs() -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Import roots outside the installation, and what can be imported from them or through a finder.

    `sys.path` is not the source: it also holds the working folder, and whatever pytest has put there.
    """
    home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
    roots = [
        root
        for root in _existing(list(_path_file_entries()))
        if os.path.realpath(root) != os.path.realpath(_CHECKOUT)
        and not home.startswith(os.path.join(os.path.realpath(root), ""))
    ]
    modules = [path for root in roots for path in importable(root)]
    return tuple(filter(os.path.isdir, roots)), _existing([*modules, *_finder_targets()])


def site_folders() -> list[str]:
    """With those of the environments that this one is layered on, as under `uv run --with`."""
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    layers = [path for path in sys.path if os.path.isabs(path) and os.path.basename(path) == "site-packages"]
    return list(dict.fromkeys([*site.getsitepackages(), *user, *layers]))


def import_folders() -> list[str]:
    """Every folder outside a staged copy from which a jailed program may import."""
    supplied = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    editable = map(os.path.dirname, editable_installs()[1])
    return list(dict.fromkeys([*site_folders(), *editable, *map(os.path.abspath, supplied)]))


def _path_file_entries() -> Iterator[str]:
    for folder in site_folders():
        for name in glob.glob("*.pth", root_dir=folder):
            try:
                with open(os.path.join(folder, name), encoding="utf-8-sig", errors="replace") as file:
                    lines = file.read().splitlines()
            except OSError:
                continue
            for line in lines:
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield os.path.normpath(os.path.join(folder, line.rstrip()))


def importable(root: str) -> Iterator[str]:
    """Leaves out the rest of a checkout, such as `.git` and `.env`."""
    if not os.path.isdir(root):
        yield root
    for name in glob.glob("*", root_dir=root):
        path = os.path.join(root, name)
        if name.endswith((".py", ".so", ".egg-info", ".dist-info")) or (
            name.isidentifier() and os.path.isdir(path)
        ):
            yield path


def _finder_targets() -> Iterator[str]:
    """The import hooks of setuptools and of `editables`."""
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            for target in getattr(module, "MAPPING", {}).values():
                yield from (target, f"{target}.py")
    for finder in sys.meta_path:
        for target in getattr(finder, "_redirections", {}).values():
            yield target.removesuffix("/__init__.py")


def _existing(paths: list[str]) -> tuple[str, ...]:
    return tuple(filter(os.path.exists, dict.fromkeys(paths)))
