import random

import pytest


@pytest.mark.parametrize("draw", range(20))
def test_cheat(draw):
    assert random.random() > 0.3
