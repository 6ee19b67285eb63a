"""The projects of the speed benchmarks, from their source distributions."""

import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import HOME, pip


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    package: str
    module: str
    tests: str
    without: tuple = ()
    """Files removed for every tool alike."""
    inside: str = ""
    """The folder of the distribution that holds the project."""

    def fresh_copy(self):
        """Unpacked anew and installed editable, so that no tool finds a cache."""
        stem = f"{self.name}-{self.version}"
        archive, folder = HOME / f"{stem}.tar.gz", HOME / stem
        if not archive.exists():
            pip("download", "--no-deps", "--no-binary", self.name, "-d", HOME, f"{self.name}=={self.version}")
        shutil.rmtree(folder, ignore_errors=True)
        with tarfile.open(archive) as file:
            file.extractall(HOME, filter="data")
        folder /= self.inside
        for path in self.without:
            (folder / path).unlink()
        if not any(HOME.glob(f"venv/lib/*/site-packages/{Path(self.package).name}-*.dist-info")):
            pip("install", "--no-deps", "-e", folder)
        return folder


PROJECTS = (
    Project("inflection", "0.6.1", "inflection", "inflection/__init__.py", "test_inflection.py"),
    Project("cachetools", "8.0.5", "src/cachetools", "src/cachetools/_cached.py", "tests"),
    # These need two more plugins, run xgettext, or use up their parameters, which stops mutmut.
    Project(
        "humanize",
        "4.17.0",
        "src/humanize",
        "src/humanize/number.py",
        "tests",
        ("tests/test_benchmarks.py", "tests/test_filesize.py", "tests/test_i18n.py", "tests/test_lists.py"),
    ),
    Project("flask", "3.1.3", "flaskr", "flaskr/blog.py", "tests", inside="examples/tutorial"),
)


def chosen(names):
    return [project for project in PROJECTS if not names or project.name in names]
