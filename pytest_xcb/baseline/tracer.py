"""Watches one step inside the probe: where it went, and whether it may be kept.

This text is copied into the probe file, so it uses only the standard library.
"""

import ast
import contextlib
import os
import selectors
import signal
import sys
import time
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FrameType, ModuleType
from typing import Any

LINE_BUDGET = 4000
"""Slowness is counted in lines, so that a busy machine keeps the same cases."""
CPU_BACKSTOP = 0.15
"""For time spent outside the source's own lines."""

_AMBIENT = {
    "time": {
        "time",
        "time_ns",
        "monotonic",
        "monotonic_ns",
        "perf_counter",
        "perf_counter_ns",
        "process_time",
    }
    | {"localtime", "gmtime", "ctime", "mktime"},
    "posix": {"urandom", "getpid", "getcwd", "getuid", "cpu_count", "uname"},
    None: {"now", "utcnow", "today", "random", "getrandbits"},
}
_AMBIENT_MODULES = ("datetime", "os", "random", "secrets", "time", "uuid")
_MAY_READ_THE_CLOCK = ("asyncio", "logging", "selectors", "threading", "queue")
_EFFECTS = (
    *("os.chdir", "os.chmod", "os.chown", "os.exec", "os.fork", "os.kill", "os.link", "os.mkdir"),
    *("os.posix_spawn", "os.putenv", "os.remove", "os.rename", "os.rmdir", "os.spawn", "os.symlink"),
    *("os.system", "os.truncate", "os.unsetenv", "os.utime", "shutil.", "subprocess.", "webbrowser."),
    *("socket.bind", "socket.connect", "socket.get", "socket.send", "sqlite3.connect", "_thread.start"),
)
_HARMLESS = (ast.Name, ast.Constant, ast.Attribute, ast.BinOp, ast.UnaryOp, ast.Subscript, ast.Tuple)
_HARMLESS_CALLS = {
    *("abs", "bit_length", "count", "find", "float", "int", "isoweekday", "len", "lower", "ord", "round"),
    *("str", "strip", "total_seconds", "upper", "weekday"),
}


class Unusable(BaseException):
    """Ends a case that is slow or touches the world outside its process."""


class Tracer:
    """Records the branches that a step takes, and stops one that is slow or has outside effects."""

    def __init__(self, modules: list[ModuleType], gauged: bool) -> None:
        self._offsets = {module.__name__: index << 20 for index, module in enumerate(modules)}
        self._gauges: dict[int, list[CodeType]] = {}
        for module in modules if gauged else ():
            for line, operands in _comparisons(module):
                self._gauges.setdefault(self._offsets[module.__name__] + line, []).append(operands)
        # Looking at every call is slow, so the search does it only where the imports give a reason.
        self._wary = not gauged or any(
            getattr(value, "__module__" if callable(value) else "__name__", "") in _AMBIENT_MODULES
            for module in modules
            for value in vars(module).values()
            if isinstance(value, ModuleType | type | BuiltinFunctionType)
        )
        self.arcs: dict[tuple[int, int], int] = {}
        self.margins: set[tuple[int, int, int]] = set()
        """How close each comparison came to going the other way."""
        self.spoiled = False
        self._lines = 0
        self._watching = False
        sys.addaudithook(self._audit)

    def owns(self, frame: FrameType) -> bool:
        return frame.f_globals.get("__name__") in self._offsets

    @contextlib.contextmanager
    def case(self) -> Iterator[None]:
        self.spoiled, self._lines = False, 0
        sleep, select = time.sleep, selectors.DefaultSelector.select
        hooks: Any = sys.gettrace(), sys.getprofile(), signal.signal(signal.SIGVTALRM, self._refuse)
        time.sleep = lambda seconds: self._refuse() if seconds else None
        selectors.DefaultSelector.select = (  # type: ignore[method-assign]
            lambda selector, timeout=None: select(selector, 0) if timeout == 0 else self._refuse()  # type: ignore[assignment]
        )
        signal.setitimer(signal.ITIMER_VIRTUAL, CPU_BACKSTOP, CPU_BACKSTOP)
        self._watching = True
        sys.settrace(self._enter)
        sys.setprofile(self._profile if self._wary else None)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            sys.setprofile(hooks[1])
            sys.settrace(hooks[0])
            self._watching = False
            signal.signal(signal.SIGVTALRM, hooks[2])
            time.sleep, selectors.DefaultSelector.select = sleep, select  # type: ignore[method-assign]

    def _refuse(self, *_: Any) -> Any:
        self.spoiled = True
        raise Unusable

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if self._watching and (
            event.startswith(_EFFECTS) or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
        ):
            self._refuse()

    def _profile(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call" and called.__name__ in _AMBIENT.get(called.__module__, ()):
            caller = str(frame.f_globals.get("__name__")).partition(".")[0]
            self.spoiled |= caller not in _MAY_READ_THE_CLOCK

    def _enter(self, frame: FrameType, event: str, arg: Any) -> Any:
        offset = self._offsets.get(frame.f_globals.get("__name__", ""))
        if offset is None:
            return None
        previous = 0

        def follow(frame: FrameType, event: str, arg: Any) -> Any:
            nonlocal previous
            line = offset + frame.f_lineno if event == "line" else 0
            visits = self.arcs[previous, line] = self.arcs.get((previous, line), 0) + 1
            previous = line
            self._lines += 1
            if self._lines > LINE_BUDGET:
                self._refuse()
            if visits < 12 and line in self._gauges:
                self._measure(frame, line)
            return follow

        return follow

    def _measure(self, frame: FrameType, line: int) -> None:
        for index, operands in enumerate(self._gauges[line]):
            with contextlib.suppress(Exception):
                self.margins.add((line, index, _margin(*eval(operands, frame.f_globals, frame.f_locals))))


def _margin(left: Any, right: Any) -> int:
    if left == right:
        return 0
    if isinstance(left, int | float) and isinstance(right, int | float) and abs(left - right) <= 1:
        return 1 if left > right else 2
    return 3 if left > right else 4


def _comparisons(module: ModuleType) -> Iterator[tuple[int, CodeType]]:
    """The two sides of each comparison, `min` and `max` that can be evaluated once more without harm."""
    with open(module.__file__ or "", "rb") as file:
        tree = ast.parse(file.read())
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.In | ast.NotIn):
            sides = [node.left, *node.comparators]
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("min", "max"):
            sides = node.args
        else:
            continue
        for index in range(len(sides) - 1):
            pair = ast.copy_location(ast.Tuple(sides[index : index + 2], ast.Load()), node)
            if _harmless(pair):
                yield node.lineno, compile(ast.Expression(pair), "<gauge>", "eval")


def _harmless(expression: ast.expr) -> bool:
    return all(
        isinstance(node, _HARMLESS)
        or (isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in _HARMLESS_CALLS)
        for node in ast.walk(expression)
        if isinstance(node, ast.expr)
    )
