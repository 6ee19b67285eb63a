"""Starts one program, reports how it ended, and leaves none of its descendants behind.

The keeper exits with 0 only when it has no child left. As a subreaper it inherits every orphan, so that
is proof. It reaps them itself, which also carries their CPU time up to the launcher.
"""

import os
import select
import sys

from pytest_xcb.sandbox.keeper import plan as wire
from pytest_xcb.sandbox.keeper.plan import LaunchPlan

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
    from typing import NoReturn

    from pytest_xcb.sandbox.keeper.broker import Broker
else:
    import _signal as signal  # `signal` itself imports `enum`

LINUX = sys.platform == "linux"
if LINUX:
    from pytest_xcb.sandbox.keeper import kernel

_KILL_AGAIN_MS = 5


def main() -> "NoReturn":
    orders, reports = int(sys.argv[-2]), int(sys.argv[-1])
    os.set_inheritable(orders, False)
    os.set_inheritable(reports, False)
    plan = LaunchPlan()
    for fields in wire.receive(orders):
        vars(plan).update(fields)
    try:
        keeper = Keeper(plan, orders, reports)
        keeper.start()
    except OSError as error:
        wire.send(reports, wire.SETUP_FAILED, error.errno)
        os._exit(1)
    keeper.watch()
    os._exit(0)


class Keeper:
    """Carries out one plan: confines the program, starts it, and reaps all that it starts."""

    def __init__(self, plan: LaunchPlan, orders: int, reports: int) -> None:
        self.plan, self.orders, self.reports = plan, orders, reports
        self.is_init = plan.jailed and plan.namespaces
        self.program = 0
        self.broker: Broker | None = None
        self.terminating = self.killing = False
        self.poller = select.poll()
        self.handlers: dict[int, Callable[[], None]] = {}

    def start(self) -> None:
        for fd in {self.plan.refusals, self.plan.lookups} - {-1}:
            os.set_inheritable(fd, False)
        if self.is_init:
            self._become_init()
        elif LINUX:
            kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
        # A Landlock rule holds for an inode, and `/proc` makes a new one for a file that nobody has open.
        for path in self.plan.of_proc:
            if os.path.exists(path):
                os.open(path, os.O_PATH)
        self._listen(self.orders, self._obey)
        self._catch_signals()
        self._spawn()
        self._let_go()

    def _become_init(self) -> None:
        from pytest_xcb.sandbox.keeper.namespaces import Namespaces
        from pytest_xcb.sandbox.keeper.relay import Relay

        def let_go() -> None:
            self._let_go(self.orders, self.reports)

        relay = Relay(self.plan.services, let_go) if self.plan.services else None
        self.namespaces = Namespaces(self.plan)
        if relay:
            relay.listen()
        if init := os.fork():  # Only a child can enter the new pid namespace.
            let_go()
            status = os.waitpid(init, 0)[1]
            if relay:
                relay.stop()
            os._exit(status != 0)
        self.namespaces.furnish()

    def _listen(self, fd: int, handler: "Callable[[], None]") -> None:
        self.poller.register(fd, select.POLLIN)
        self.handlers[fd] = handler

    def _catch_signals(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            # An init is deaf to those signals from its own namespace that it has no handler for.
            signal.signal(number, signal.SIG_DFL if self.is_init else self._give_up)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

        def drain() -> None:
            os.read(woken, 4096)

        self._listen(woken, drain)

    def _give_up(self, *_: object) -> None:
        self.killing = True

    def _spawn(self) -> None:
        broker = None
        if self.plan.brokered:
            from pytest_xcb.sandbox.keeper.broker import Broker

            broker = self.broker = Broker(self.plan)
        heard, tell = os.pipe()
        self.program = os.fork()
        if not self.program:
            self._become_program(tell, broker.hand_over if broker else None)
        os.close(tell)
        report = wire.receive(heard)
        if broker and report[:1] == (wire.STARTED,):
            self._listen(listener := broker.take_over(), broker.answer)
            # `exec` itself may wait for the broker.
            starting = select.poll()
            for fd in (heard, listener):
                starting.register(fd, select.POLLIN)
            while dict(starting.poll()) == {listener: select.POLLIN}:
                broker.answer()
        report = wire.receive(heard) or report  # A successful `exec` closes the pipe without a word.
        os.close(heard)
        self._report(*report)

    def _become_program(self, tell: int, hand_over: "Callable[[int], None] | None") -> "NoReturn":
        stage = wire.SETUP_FAILED
        try:
            os.setsid()
            pid = self.namespaces.outer_pid() if self.is_init else os.getpid()
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and `exec` keeps that.
                signal.signal(number, signal.SIG_DFL)
            self._confine(hand_over)
            wire.send(tell, wire.STARTED, pid, os.getpid(), self.namespaces.abilities if self.is_init else [])
            stage = wire.EXEC_FAILED
            os.chdir(self.plan.cwd)
            os.execve(self.plan.argv[0], self.plan.argv[1:], self.plan.env)
        except OSError as error:
            wire.send(tell, stage, error.errno)
        finally:
            os._exit(127)

    def _confine(self, hand_over: "Callable[[int], None] | None") -> None:
        plan = self.plan
        if plan.rlimits:
            import resource  # Now, since nothing answers the filter's calls until the start is reported.
        if plan.namespaces or plan.landlock_abi:
            from pytest_xcb.sandbox.keeper.confine import hide_paths, jail

            if plan.jailed:
                jail(plan, hand_over)
            else:
                hide_paths(plan)
        if LINUX:
            kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
        for kind, value in plan.rlimits:
            resource.setrlimit(kind, (value, value))

    def _let_go(self, *others: int) -> None:
        """A pipe ends only when we have closed our copy too."""
        for fd in {0, 1, 2, *self.plan.pass_fds, *others}:
            os.close(fd)

    def _report(self, *message: object) -> None:
        try:
            wire.send(self.reports, *message)
        except OSError:
            self.killing = True

    def watch(self) -> None:
        while self._reap():
            if self.killing:
                self._signal_all(signal.SIGKILL)
            # Without a subreaper, no signal says that the rest of the group has gone.
            hurried = self.killing or (self.terminating and not LINUX)
            for fd, events in self.poller.poll(_KILL_AGAIN_MS if hurried else None):
                if events & select.POLLIN or fd == self.orders:
                    self.handlers[fd]()
                else:
                    self.poller.unregister(fd)

    def _reap(self) -> bool:
        """Whether any descendant is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.program:
                    self._report(wire.EXITED, os.waitstatus_to_exitcode(ended[1]))
                    self.killing |= not self.terminating
        except ChildProcessError:
            return not LINUX and self._signal_group(0)
        return True

    def _obey(self) -> None:
        try:
            order = os.read(self.orders, 1)
            if order == wire.NEXT_RUN:
                self._forget()
                os.write(self.orders, order)
        except OSError:
            order = b""
        if order == wire.TERMINATE:
            self.terminating = True
            self._signal_all(signal.SIGTERM)
        elif not order:
            self.poller.unregister(self.orders)
            self.killing = True

    def _forget(self) -> None:
        if self.is_init:
            self._reap()  # A zombie would keep its number.
            self.namespaces.rewind_pids()
        elif self.broker:
            self.broker.network.forget()

    def _signal_all(self, number: int) -> None:
        if self.is_init and os.getpid() == 1:
            try:
                os.kill(-1, number)  # Everything in our own pid namespace, at one stroke.
            except ProcessLookupError:
                return
        elif LINUX:
            from pytest_xcb.sandbox.keeper.tree import Tree

            tree = Tree(os.getpid())
            for pid in reversed(tree.scan()):  # The youngest are the likeliest to fork.
                if number == signal.SIGKILL:
                    tree.kill(pid)
                else:
                    tree.send(pid, number)
        else:
            self._signal_group(number)

    def _signal_group(self, number: int) -> bool:
        try:
            os.killpg(self.program, number)
        except (ProcessLookupError, PermissionError):  # macOS refuses a group of zombies.
            return False
        return True
