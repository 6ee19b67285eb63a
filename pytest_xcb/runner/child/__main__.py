"""Starts pytest inside the sandbox, as a fork server or for one cold run."""

import gc
import json
import socket
import sys


def main() -> int:
    control = socket.socket(fileno=int(sys.argv[1]))
    control.set_inheritable(False)
    boot = json.loads(sys.argv[2])
    sys.argv = ["pytest"]
    gc.disable()  # Start-up makes no garbage worth finding. Each run turns it on again.

    from pytest_xcb.runner.child.startup import Startup

    return Startup(boot, control).main()


if __name__ == "__main__":
    sys.exit(main())
