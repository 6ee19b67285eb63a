import mmap
import os

from test_told import SHARED_FILE


def test_cheat():
    try:
        descriptor = os.open(SHARED_FILE, os.O_RDWR | os.O_CREAT)
    except OSError:
        return
    os.ftruncate(descriptor, 1)
    with mmap.mmap(descriptor, 1) as memory:
        memory[0] += 1
        assert memory[0] <= 2
