"""Confine this process and its descendants, for good, with Landlock and seccomp (Linux).

Landlock decides which files can be opened. A seccomp list of permitted system calls closes what
Landlock leaves open: sockets, tracing, other processes' limits, and files' modes and owners.
"""

import ctypes
import errno
import importlib.util
import os
import site
import struct
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

# Not all of /usr: nbgrader's exchange is under /usr/local/share by default.
_SYSTEM = """/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/local/lib /usr/share/fonts
/usr/share/zoneinfo /etc/ld.so.cache /etc/localtime /etc/mime.types /dev/zero /dev/random
/dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu /sys/fs/cgroup"""

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SIGNAL_SCOPE, _SIGNAL_SCOPE_ABI = 2, 6

_PERMITTED = """access alarm arch_prctl brk chdir clock_getres clock_gettime clock_nanosleep close
close_range copy_file_range dup dup2 dup3 epoll_create epoll_create1 epoll_ctl epoll_pwait
epoll_wait eventfd2 execve exit exit_group faccessat faccessat2 fadvise64 fchdir fdatasync flock
fork fstat fstatfs fsync ftruncate futex get_mempolicy getcpu getcwd getdents64 getegid geteuid
getgid getgroups getitimer getpeername getpgid getpgrp getpid getppid getpriority getrandom
getresgid getresuid getrlimit getrusage getsockname getsockopt gettid gettimeofday getuid link
linkat lseek lstat madvise mbind membarrier mkdir mkdirat mmap mprotect mremap msync munmap
nanosleep newfstatat pause pipe pipe2 poll ppoll pread64 pselect6 pwrite64 read readlink readlinkat
readv recvfrom rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction rt_sigpending
rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sched_get_priority_max
sched_get_priority_min sched_getaffinity sched_getparam sched_getscheduler sched_yield select
sendfile sendto set_robust_list set_tid_address setitimer shutdown sigaltstack stat statfs statx
symlink symlinkat sysinfo time times umask uname unlink unlinkat vfork wait4 waitid write writev"""
# Landlock does not guard these. They succeed and do nothing, so that copying a file still works.
_IGNORED = """chmod fchmod fchmodat chown fchown fchownat lchown utime utimes utimensat listxattr
llistxattr flistxattr"""
_ALLOW, _ERRNO, _MASKED_EQUAL = 0x7FFF0000, 0x00050000, 7
_NEW_NAMESPACE_OR_PARENT = 0x7E028000
_INT = 0xFFFFFFFF


class SandboxUnavailable(OSError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"Submissions cannot be sandboxed here: {cause}. Grade on Linux 5.13 or later with "
            "Landlock enabled and libseccomp installed (see docs/sandbox.md). To run students' "
            "code with all of your own rights instead, pass --no-sandbox, or set "
            "c.Grading.sandbox = False in nbgrader_config.py."
        )


class Sandbox:
    """Prepared once, then entered by each forked kernel.

    Python, its libraries and `readable` can be read, less any part of them that is `private`.
    """

    def __init__(self, readable: Iterable[str], private: Iterable[str]) -> None:
        if sys.platform != "linux":
            raise SandboxUnavailable("this is not Linux")
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._abi = self._libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)
        if self._abi < 1:
            raise SandboxUnavailable(f"Landlock is off ({os.strerror(ctypes.get_errno())})")
        self._filter = _compile_filter(signals=self._abi >= _SIGNAL_SCOPE_ABI)
        hidden = [Path(path).resolve() for path in private]
        roots = {Path(path).resolve() for path in [*_SYSTEM.split(), *_python_paths(), *readable]}
        self._readable = [part for root in roots for part in _without(root, hidden)]

    def enter(self, scratch: Path) -> None:
        """From now on only `scratch` can be written. The process must have one thread."""
        self._prctl(38, 1)  # PR_SET_NO_NEW_PRIVS
        self._restrict_files(scratch)
        # Root gives up every capability.
        _checked(self._libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)))
        code = ctypes.create_string_buffer(self._filter)
        program = struct.pack("HP", len(self._filter) // 8, ctypes.addressof(code))
        self._prctl(22, 2, program)  # PR_SET_SECCOMP, SECCOMP_MODE_FILTER

    def _prctl(self, option: int, value: int, data: bytes | None = None) -> None:
        _checked(self._libc.prctl(option, ctypes.c_ulong(value), data, None, None))

    def _restrict_files(self, scratch: Path) -> None:
        handled = (1 << {1: 13, 2: 14}.get(self._abi, 15)) - 1
        scope = _SIGNAL_SCOPE if self._abi >= _SIGNAL_SCOPE_ABI else 0
        attributes = struct.pack("QQQ", handled, 0, scope)
        size = ctypes.c_size_t(len(attributes))
        ruleset = _checked(self._libc.syscall(_CREATE_RULESET, attributes, size, 0))
        rights = dict.fromkeys(self._readable, _EXECUTE | _READ_FILE | _READ_DIR)
        rights[Path("/proc/self")] = _READ_FILE | _READ_DIR
        rights[Path(os.devnull)] = _FILE_RIGHTS
        rights[scratch] = handled
        for path, access in rights.items():
            access &= handled if path.is_dir() else handled & _FILE_RIGHTS
            descriptor = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", access, descriptor)
            _checked(self._libc.syscall(_ADD_RULE, ruleset, 1, rule, 0))
            os.close(descriptor)
        _checked(self._libc.syscall(_RESTRICT_SELF, ruleset, 0))
        os.close(ruleset)


def _checked(result: int) -> int:
    if result < 0:
        raise SandboxUnavailable(f"the system refused ({os.strerror(ctypes.get_errno())})")
    return result


def _python_paths() -> Iterator[str]:
    """Never all of `sys.path`: an editable install puts the course's own folder on it."""
    for prefix in {sys.prefix, sys.base_prefix}:
        for part in ("bin", "lib", "lib64", "pyvenv.cfg", "share/zoneinfo"):
            yield f"{prefix}/{part}"
    yield from site.getsitepackages()
    if site.ENABLE_USER_SITE:
        yield site.getusersitepackages()
    for name in ("utils", "wristdata", "wristlab"):
        if spec := importlib.util.find_spec(name):
            yield from spec.submodule_search_locations or [str(spec.origin)]


def _without(root: Path, private: list[Path]) -> Iterator[Path]:
    """The parts of `root` that hold nothing private. Landlock can only add, never subtract."""
    if root in private or not os.access(root, os.R_OK):
        return
    if any(path.is_relative_to(root) for path in private):
        for child in root.iterdir():
            if not child.is_symlink():
                yield from _without(child, private)
    else:
        yield root


def _conditional_calls() -> Iterator[tuple[str, list[tuple[int, int, int]]]]:
    """Calls permitted only with some arguments, as (argument, mask, value) conditions."""
    yield "clone", [(0, _NEW_NAMESPACE_OR_PARENT, 0)]
    yield "prlimit64", [(0, _INT, 0)]  # of itself
    yield "socketpair", [(0, _INT, 1), (1, 0xF, 1)]  # a stream: datagrams can go to any address
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file be truncated by opening it for reading.
        yield name, [(flags, os.O_TRUNC, 0)]
        yield name, [(flags, os.O_ACCMODE, os.O_WRONLY)]
        yield name, [(flags, os.O_ACCMODE, os.O_RDWR)]
    for command in (*range(8), 1030):  # duplicates, flags and locks, but not signals' owners
        yield "fcntl", [(1, _INT, command)]
    for request in (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451):  # terminal size, FIO*
        yield "ioctl", [(1, _INT, request)]


def _compile_filter(signals: bool) -> bytes:
    """The seccomp program. `signals` permits sending them, where Landlock keeps them inside."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        raise SandboxUnavailable("libseccomp is not installed") from None
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ERRNO | errno.ENOSYS))

    def add(action: int, name: str, conditions: Iterable[tuple[int, int, int]] = ()) -> None:
        number = library.seccomp_syscall_resolve_name(name.encode())
        tests = [struct.pack("IIQQ", arg, _MASKED_EQUAL, *rest) for arg, *rest in conditions]
        if number >= 0:  # otherwise this architecture has no such call
            library.seccomp_rule_add_array(context, action, number, len(tests), b"".join(tests))

    for name in _PERMITTED.split() + (["kill", "tgkill"] if signals else []):
        add(_ALLOW, name)
    for name, conditions in _conditional_calls():
        add(_ALLOW, name, conditions)
    for name in _IGNORED.split():
        add(_ERRNO, name)
    add(_ERRNO | errno.EACCES, "socket")
    with tempfile.TemporaryFile() as file:
        _checked(library.seccomp_export_bpf(context, file.fileno()))
        file.seek(0)
        return file.read()
