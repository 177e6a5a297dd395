"""Locks between processes that a kill frees, on any file system."""

import tempfile
from pathlib import Path

import filelock

LEASE_SECONDS = 30.0


def file_lock(path: Path) -> filelock.BaseFileLock:
    """The system's lock. Lustre and NFS may have none, and there it is a lease.

    A lease is a file that its holder keeps renewing. A plain marker file would outlive a job that
    is killed on another node, and block all later ones.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if _has_locks(path.parent):
        return filelock.FileLock(path, thread_local=False)
    lease = path.with_suffix(".lease")
    return filelock.SoftFileLease(lease, lease_duration=LEASE_SECONDS, thread_local=False)


def seconds_until_free(lock: filelock.BaseFileLock) -> float:
    """After waiting this long in vain, one knows that the holder is alive."""
    return 0 if isinstance(lock, filelock.FileLock) else 1.5 * LEASE_SECONDS


def _has_locks(folder: Path) -> bool:
    if filelock.FileLock is not filelock.UnixFileLock:
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=folder) as trial:
        try:
            fcntl.flock(trial, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True
