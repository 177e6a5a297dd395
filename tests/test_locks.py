"""Locks on a file system that has none of its own, as Lustre without `flock`."""

import errno
import fcntl
import subprocess
import sys

import pytest
from filelock import Timeout

from palrnn.support import locks

HOLDER = """
import sys, pathlib
from palrnn.support import locks
locks._has_locks, locks.LEASE_SECONDS = lambda folder: False, 1.0
with locks.file_lock(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""


def test_a_living_holder_keeps_others_out_and_a_killed_one_does_not(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.0)
    lock, pipes = locks.file_lock(tmp_path / "lock"), dict.fromkeys(("stdin", "stdout"), -1)
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path / "lock"], **pipes) as holder:
        assert holder.stdout.readline() == b"held\n"
        with pytest.raises(Timeout):
            lock.acquire(timeout=0.2)
        holder.kill()
    with lock.acquire(timeout=30):
        assert lock.is_locked
