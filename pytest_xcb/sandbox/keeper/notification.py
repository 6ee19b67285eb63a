"""A system call that a jailed thread waits in while the keeper decides on it."""

import _struct
import errno
import os

from pytest_xcb.sandbox.keeper import kernel, tree

AT_FDCWD = -100
_STILL_WAITS, _ADD_FD, _AS_THIS_NUMBER = 0x40082102, 0x40182103, 1
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438
_NOTIFICATION = _struct.Struct("QI4xI12x6Q")


class Syscall:
    """One seccomp notification, and the way to its caller's memory and descriptors."""

    def __init__(self, raw: bytearray, listener: int) -> None:
        self._listener = listener
        self.id, self.thread, self.number, *self.arguments = _NOTIFICATION.unpack(raw)

    def memory(self, address: int, size: int) -> bytes:
        fd = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(fd, size, address)
        except (OSError, OverflowError):
            raise refusal(errno.EFAULT) from None
        finally:
            os.close(fd)

    def store(self, address: int, data: bytes) -> None:
        fd = os.open(f"/proc/{self.thread}/mem", os.O_WRONLY)
        try:
            # Only while the call still waits is the number certain to be its caller's.
            kernel.call("ioctl", self._listener, _STILL_WAITS, bytearray(kernel.words(self.id)))
            os.pwrite(fd, data, address)
        except (OSError, OverflowError):
            raise refusal(errno.EFAULT) from None
        finally:
            os.close(fd)

    def open(self, folder: int, path: bytes, follow: bool = True) -> int:
        """What the caller means by that descriptor and path."""
        own = b"/proc/%d/" % self.thread
        if path.startswith(b"/proc/self/"):
            path = own + path.removeprefix(b"/proc/self/")
        start = own + (b"cwd" if folder == AT_FDCWD else b"fd/%d" % folder)
        flags = os.O_PATH if follow or not path else os.O_PATH | os.O_NOFOLLOW
        return os.open(os.path.join(start, path) if path else start, flags)

    def borrow(self, fd: int) -> int:
        """A copy of one of the caller's descriptors."""
        process = tree.read(f"/proc/{self.thread}/status").partition(b"\nTgid:")[2].split()
        return _copy_descriptor(int(process[0]) if process else 0, fd)

    def replace(self, fd: int, ours: int) -> None:
        """Puts our descriptor in the place of the caller's, with the flags that theirs had."""
        fields = tree.read(f"/proc/{self.thread}/fdinfo/{fd}").partition(b"flags:")[2].split()
        if not fields:
            raise refusal(errno.EBADF)
        flags = int(fields[0], 8)
        os.set_blocking(ours, not flags & os.O_NONBLOCK)
        order = kernel.words(self.id) + kernel.words(_AS_THIS_NUMBER, ours, fd, flags & os.O_CLOEXEC, size=4)
        kernel.call("ioctl", self._listener, _ADD_FD, bytearray(order))


def can_borrow() -> bool:
    """Docker's default profile refuses the call that `Syscall.borrow` needs."""
    fd = os.open("/", os.O_PATH)
    try:
        os.close(_copy_descriptor(os.getpid(), fd))
    except OSError:
        return False
    finally:
        os.close(fd)
    return True


def _copy_descriptor(process: int, fd: int) -> int:
    handle = kernel.call("syscall", _PIDFD_OPEN, process, 0)
    try:
        return kernel.call("syscall", _PIDFD_GETFD, handle, fd, 0)
    finally:
        os.close(handle)


def signed(register: int) -> int:
    return (register + 0x80000000) % 0x100000000 - 0x80000000


def refusal(number: int) -> OSError:
    return OSError(number, os.strerror(number))
