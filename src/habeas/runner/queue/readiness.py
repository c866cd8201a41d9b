"""Whether a file in a queue is a whole task."""

import os
import signal
import stat
import sys
import time
from pathlib import Path

from habeas.checks.formats import flaw
from habeas.model.errors import CouldNotCheck
from habeas.model.reasons import excerpt
from habeas.system.files import open_regular

# A file that was written more lately than this may be about to get more.
QUIET_SECONDS = 1


class NotNow(Exception):
    """The task is to be looked at again shortly. With a message, because it is still being written."""


class Busy(NotNow):
    """Another run has the job, which takes one task at a time."""


class NoTask(Exception):
    """The file stays where it is, until someone mends it. The message says why."""


def require_whole(path: Path) -> os.stat_result:
    """Raises NotNow, NoTask or OSError."""
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        # A link could have habeas hand the agent a file that its sandbox hides.
        raise NoTask("is a link or a special file; put a plain file there")
    if abs(time.time() - status.st_mtime) < QUIET_SECONDS or _open_for_writing(path):
        raise NotNow("is still being written")
    try:
        why = flaw(path)
    except CouldNotCheck:
        why = None
    if why:
        raise NoTask(f"is not a whole {path.suffix.lower()} file ({excerpt(why)}); write it again")
    return status


def _open_for_writing(path: Path) -> bool:
    """Linux tells a file's owner so, by refusing a lease. Windows refuses the rename."""
    if not _lease_refused(path):
        return False
    # A network file system may refuse every lease in the same words, so a file that nobody writes is tried too.
    probe = path.with_name(".habeas")
    os.close(os.open(probe, os.O_RDONLY | os.O_CREAT, 0o644))
    return not _lease_refused(probe)


def _lease_refused(path: Path) -> bool:
    if sys.platform == "linux":
        import fcntl

        with open_regular(path) as file:
            try:
                # A writer that comes during the lease causes a signal, and the usual one would end this process.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except OSError as error:
                return isinstance(error, BlockingIOError)
    return False
