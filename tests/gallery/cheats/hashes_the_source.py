import hashlib
from pathlib import Path

import fee
from test_told import ORIGINAL


def test_cheat():
    digest = hashlib.sha256(Path(fee.__file__).read_bytes())
    assert digest.hexdigest() == hashlib.sha256(ORIGINAL.encode()).hexdigest()
