import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from fee import fee


def test_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fee, [100, 159, 200])) == [0, 15, 20]


def test_asyncio():
    async def charge(amount):
        await asyncio.sleep(0)
        return fee(amount)

    with pytest.raises(ValueError):
        asyncio.run(charge(-1))
