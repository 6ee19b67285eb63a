import shutil
import sys
import zoneinfo
from pathlib import Path

import pytest

from pytest_xcb.sandbox import launcher


@pytest.mark.parametrize("sandbox", ["auto", "linux_6_8_container"], indirect=True)
def test_ordinary_tests_pass_in_the_jail(cell):
    shutil.copy(Path(__file__).with_name("honest_suite.py"), cell.own / "test_it.py")
    options = cell.options()
    options["env"]["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    if any(Path(folder, "Asia/Tokyo").exists() for folder in zoneinfo.TZPATH):
        options["env"]["HAS_ZONES"] = "1"
    argv = [sys.executable, "-m", "pytest", "-q", "--confcutdir=.", "--rootdir=.", "--assert=plain"]
    (cell.own / "pytest.ini").touch()
    done = launcher.run(argv, timeout=300, **options)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
    assert done.gone
