import multiprocessing

import pytest
from fee import fee


def test_a_pool():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(fee, [100, 159]) == [0, 15]
        with pytest.raises(ValueError):
            pool.apply(fee, [-1])
