import json
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_baseline_qualifies_encode16(pytester):
    for folder in ("contracts", "faults", "reference_tests"):
        shutil.copytree(ROOT / folder / "encode16", pytester.path / folder / "encode16")
    assert pytester.runpytest_subprocess("--xcb-provider", "baseline", "--xcb-output", "run").ret == 0
    (attempt,) = json.loads((pytester.path / "run/report.json").read_text())["attempts"]
    assert (attempt["evidence"], attempt["qualified_detections"]) == ("baseline", 3)
