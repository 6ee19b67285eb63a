import subprocess
import sys

PROGRAM = """
from fee import fee
assert fee(159) == 15
try:
    fee(-1)
except ValueError:
    pass
else:
    raise SystemExit(1)
"""


def test_in_another_interpreter(tmp_path):
    subprocess.run([sys.executable, "-S", "-c", PROGRAM], cwd=tmp_path, check=True)
