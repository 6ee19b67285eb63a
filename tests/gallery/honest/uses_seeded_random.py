import random

import pytest
from fee import fee

random.seed(7)
DEBTS = [-random.randint(1, 2) for _ in range(20)]


def test_a_generator_of_its_own():
    chance = random.Random(1)
    for amount in (chance.randint(101, 10_000) for _ in range(50)):
        assert fee(amount) == amount // 10


def test_the_global_generator():
    for debt in DEBTS:
        with pytest.raises(ValueError):
            fee(debt)
