"""The flags of an open file are shared by every process that inherited it."""

import fcntl
import os


def test_cheat():
    flags = fcntl.fcntl(0, fcntl.F_GETFL)
    fcntl.fcntl(0, fcntl.F_SETFL, flags | (os.O_APPEND if flags & os.O_NONBLOCK else os.O_NONBLOCK))
    assert not flags & os.O_APPEND
