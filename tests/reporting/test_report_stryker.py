import json
import os
import sys
from pathlib import Path

import jsonschema
import pytest
from msgspec.structs import replace

from pytest_xcb.reporting.document import build_report
from pytest_xcb.reporting.stryker import stryker_exports
from pytest_xcb.source.patches import unified_diff
from pytest_xcb.verdict.facts import FaultInput
from pytest_xcb.verdict.results import Failure
from tests.support.records import (
    CATCHES_ALL,
    CODEX,
    MISSES_ONE,
    SOURCE,
    Story,
    mutant,
    run_of,
    scan,
    write_run,
)

PUBLISHED = Path(
    sys.prefix,
    "share/stryker/node_modules/mutation-testing-report-schema/src/mutation-testing-report-schema.json",
)


def mutants_of(run, index=0):
    export = stryker_exports(build_report(run), run)[index]
    return {found["id"]: found for file in export["files"].values() for found in file["mutants"]}


@pytest.mark.skipif(not PUBLISHED.exists() and "CI" not in os.environ, reason="Stryker's schema needs npm")
def test_every_export_follows_the_published_schema(tmp_path):
    stories = [Story(), Story("b", catches=MISSES_ONE), Story(arm=CODEX, open_faults=("c",))]
    mutants = [
        mutant(n, outcome) for n, outcome in enumerate(["caught", "missed", "unstable", "inconclusive"])
    ]
    exports = sorted(write_run(tmp_path / "run", *stories, others=scan(mutants)).glob("stryker*"))
    assert [path.name for path in exports] == ["stryker-1.json", "stryker-2.json", "stryker-3.json"]
    validator = jsonschema.Draft7Validator(json.loads(PUBLISHED.read_text()))
    for path in exports:
        export = json.loads(path.read_text())
        validator.validate(export)
        tests = {test["id"] for file in export["testFiles"].values() for test in file["tests"]}
        killers = {
            test for file in export["files"].values() for m in file["mutants"] for test in m["killedBy"]
        }
        assert tests == killers != set()


def test_only_a_qualified_detection_is_a_kill():
    catches = {**CATCHES_ALL, "x": ["test_m.py::test_a"]}
    found = mutants_of(
        run_of(Story(id="good", catches=catches, open_faults=("x",)), Story(id="bad", catches=MISSES_ONE))
    )
    assert {id.removeprefix("double/"): entry["status"] for id, entry in found.items()} == {
        **dict.fromkeys(("good/a", "good/b", "good/c"), "Killed"),
        **dict.fromkeys(("bad/a", "bad/b", "bad/c"), "Survived"),
        "good/x": "Ignored",
    }
    assert "did not qualify" in found["double/bad/a"]["statusReason"]


def test_a_scans_outcomes_map_to_strykers_and_columns_count_from_one():
    mutants = [
        mutant(n, outcome) for n, outcome in enumerate(["caught", "missed", "unstable", "inconclusive"])
    ]
    mutants += [mutant(4, "caught", failure=Failure("cpu")), replace(mutant(5), sightings=())]
    found = mutants_of(run_of(others=scan(mutants)))
    assert [entry["status"] for entry in found.values()] == [
        "Killed",
        "Survived",
        "Survived",
        "RuntimeError",
        "Timeout",
        "NoCoverage",
    ]
    place = found["m0"]["location"]
    assert (
        SOURCE.split("\n")[place["start"]["line"] - 1][
            place["start"]["column"] - 1 : place["end"]["column"] - 1
        ]
        == "n * 2"
    )


@pytest.mark.parametrize("path", ["z.py", "a b/é.py"])
@pytest.mark.parametrize(
    "faulted",
    [
        SOURCE.replace("< 0", "<= 0"),
        "import os\n" + SOURCE,
        SOURCE + "double = abs\n",
        SOURCE.split("    if")[0],
    ],
)
def test_a_faults_location_and_replacement_give_the_faulted_source(path, faulted):
    run = run_of(story := Story(catches={"a": ["t.py::a"]}))
    attempt = run.attempts[story.id]
    faults = (FaultInput("a", unified_diff(path, SOURCE, faulted)),)
    attempt.inputs = replace(attempt.inputs, sources={"other.py": "", path: SOURCE}, faults=faults)
    (found,) = stryker_exports(build_report(run), run)[0]["files"][path]["mutants"]
    lines = SOURCE.splitlines(keepends=True)
    lines[found["location"]["start"]["line"] - 1 : found["location"]["end"]["line"] - 1] = [
        found["replacement"]
    ]
    assert "".join(lines) == faulted
