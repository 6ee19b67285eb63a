"""Scans twelve public projects as a new user would, and puts each verdict to plain pytest.

Run `python -m benchmarks.projects FOLDER [NAME...]` in the checkout, without a network. FOLDER holds a Git
checkout of each project, and `envs/NAME` with that project and pytest-xcb installed. docs/applications.md
names the commits. It exits 1 if a scan fails or a verdict differs.
"""

import argparse
import json
import random
import resource
import shlex
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks.bench import row
from pytest_xcb.mutants import generate

SAMPLE = 30
HANG_CPU_SECONDS = 30
HANG_SECONDS = 300
"""For a run that waits. It is long, so that a busy machine cannot make a pass look like a hang."""
EMPTY_DATABASE = "psql -q -h localhost -U postgres app -c 'truncate item, \"user\"'"


@dataclass(frozen=True)
class Project:
    """Where the user stands, what they would type after `pytest`, and the files to mutate."""

    name: str
    folder: str
    arguments: str
    sources: str
    variables: dict = field(default_factory=dict)
    settings: tuple = ()
    """The options that only the scan needs."""
    reset: str = ""


PROJECTS = (
    Project(
        "locallibrary",
        "django-locallibrary-tutorial",
        "catalog/tests/test_models.py catalog/tests/test_forms.py",
        "catalog/models.py catalog/forms.py",
        {"DJANGO_SETTINGS_MODULE": "locallibrary.settings"},
    ),
    Project(
        "flaskr", "flask/examples/tutorial", "-k 'not update and not delete'", "flaskr/auth.py flaskr/db.py"
    ),
    Project("microblog", "microblog", "tests.py -k follow", "app/models.py"),
    Project(
        "fastapi",
        "full-stack-fastapi-template/backend",
        "tests/api/routes/test_items.py",
        "app/api/routes/items.py",
        settings=("--xcb-service=localhost:5432",),
        reset=EMPTY_DATABASE,
    ),
    Project("files-to-prompt", "files-to-prompt", "", "files_to_prompt/cli.py"),
    Project(
        "cookiecutter",
        "cookiecutter",
        "--no-cov tests/zipfile tests/test_hooks.py tests/test_generate_hooks.py",
        "cookiecutter/zipfile.py cookiecutter/hooks.py",
    ),
    Project(
        "sqlite-utils",
        "sqlite-utils",
        "tests/test_utils.py tests/test_rows_from_file.py tests/test_sniff.py",
        "sqlite_utils/utils.py",
    ),
    Project(
        "otel",
        "opentelemetry-python/opentelemetry-sdk",
        "tests/trace/test_sampling.py",
        "src/opentelemetry/sdk/trace/sampling.py ../opentelemetry-api/src/opentelemetry/trace/span.py",
    ),
    Project(
        "taggit",
        "django-taggit",
        "tests/test_utils.py tests/test_serializers.py",
        "taggit/utils.py taggit/serializers.py",
        {"DJANGO_SETTINGS_MODULE": "tests.settings", "PYTHONPATH": "."},
    ),
    Project(
        "httpserver",
        "pytest-httpserver",
        "tests/test_querystring.py tests/test_oneshot.py tests/test_ordered.py tests/test_json_matcher.py",
        "pytest_httpserver/httpserver.py",
    ),
    Project("dotenv", "python-dotenv", "", "src/dotenv/cli.py src/dotenv/main.py"),
    Project("markupsafe", "markupsafe", "", "src/markupsafe/__init__.py"),
)


class Shell:
    """A new user's shell in one project."""

    def __init__(self, home, project, scratch):
        self.project, self.folder = project, home / project.folder
        self.variables = {
            "PATH": f"{home}/envs/{project.name}/bin:/usr/bin:/bin",
            "HOME": str(scratch),
            "LANG": "C.UTF-8",
            **project.variables,
        }

    def run(self, *argv, **options):
        options = {"cwd": self.folder, "env": self.variables, **options}
        return subprocess.run(argv, capture_output=True, text=True, **options)

    def pytest(self, *options, **more):
        if self.project.reset:
            self.run("sh", "-c", self.project.reset, check=True)
        return self.run("pytest", "-q", *shlex.split(self.project.arguments), *options, **more)

    def passes_with(self, mutant):
        """The patch of a sibling's mutant is applied at the top of the repository."""
        top = self.run("git", "rev-parse", "--show-toplevel").stdout.strip()
        patching = {"input": mutant["patch"], "check": True}
        patching["cwd"] = top if mutant["path"].startswith("../") else self.folder
        source = self.folder / mutant["path"]
        original = source.read_bytes()
        self.run("git", "apply", **patching)
        # Python would take the bytecode of an earlier patch with the same size and second for this one's.
        for cache in source.parent.glob(f"__pycache__/{source.stem}.*.pyc"):
            cache.unlink()
        try:
            done = self.pytest(
                *("-x", "--tb=no", "-pno:xcb"),
                env=self.variables | {"PYTHONDONTWRITEBYTECODE": "1"},
                timeout=HANG_SECONDS,
                preexec_fn=partial(resource.setrlimit, resource.RLIMIT_CPU, (HANG_CPU_SECONDS,) * 2),
            )
            return done.returncode == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            source.write_bytes(original)


def scan(shell, output):
    project, sources = shell.project, shell.project.sources.split()
    mutants = [mutant for path in sources for mutant in generate(path, (shell.folder / path).read_text())]
    done = shell.pytest(
        *(f"--xcb-mutate={path}" for path in sources),
        *(f"--xcb-mutant={mutant.id}" for mutant in random.Random(0).sample(mutants, SAMPLE)),
        *project.settings,
        *([f"-oxcb_reset={project.reset}"] if project.reset else []),
        f"--xcb-output={output}",
    )
    if done.returncode:
        print(done.stdout + done.stderr)
        return None
    return json.loads((output / "report.json").read_text())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    row("Project", "Tests", "Left out", "Caught", "Missed", "Other", "Differ")
    failed = False
    by_name = {project.name: project for project in PROJECTS}
    for project in (by_name[name] for name in arguments.names or by_name):
        with tempfile.TemporaryDirectory() as scratch:
            shell = Shell(arguments.folder.resolve(), project, scratch)
            plain = shell.pytest("-pno:xcb")
            report = None if plain.returncode else scan(shell, Path(scratch, "run"))
            if report is None:
                row(project.name, "fails under plain pytest" if plain.returncode else "the scan fails")
                failed = True
                continue
            mutants = report["mutants"]
            differing = [m["id"] for m in mutants if shell.passes_with(m) != (m["outcome"] == "missed")]
        counts = Counter(mutant["outcome"] for mutant in mutants)
        decided = counts["caught"], counts["missed"]
        tests = plain.stdout.splitlines()[-1].strip("= ").partition(" in ")[0]
        left_out = len(report["scans"][0]["unsound_tests"])
        row(project.name, tests, left_out, *decided, len(mutants) - sum(decided), len(differing), *differing)
        failed |= bool(differing)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
