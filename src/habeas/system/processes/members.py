"""Which processes belong to a run, and how they are ended. Nothing else is ever signalled.

On Linux a run's processes carry its tag. Elsewhere they are known by HABEAS_RUN.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from habeas.system.tag import RLIMIT_LOCKS, tag_of

if TYPE_CHECKING:
    from psutil import Process

# A process of another account, or one stuck in the kernel, outlives even KILL.
_GIVE_UP_SECONDS = 5.0


def join(run: str) -> None:
    """Tags this process and all that it starts."""
    if sys.platform == "linux":
        import resource

        # Inside another run the limit may already be lower, and then that run's tag stays.
        with suppress(ValueError, OSError):
            resource.setrlimit(RLIMIT_LOCKS, (tag_of(run), tag_of(run)))


def tagged(run: str) -> list["Process"]:
    import psutil

    found, own = [], os.getpid()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if sys.platform == "linux":
                belongs = _hard_locks_limit(process.pid) == str(tag_of(run))
            else:
                belongs = process.environ().get("HABEAS_RUN") == run
            if belongs and process.pid != own and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def _hard_locks_limit(pid: int) -> str:
    # Root in a container may not ask the kernel for another account's limits, but anyone may read them here.
    with open(f"/proc/{pid}/limits", encoding="ascii") as limits:
        return next((line.split()[4] for line in limits if line.startswith("Max file locks")), "")


def end(find: Callable[[], list["Process"]], grace: float) -> int:
    """Asks each process to stop, and kills those left after `grace`. Looks again until none is left, because a
    process can start another as it dies. Returns how many there were."""
    import psutil

    seen: set[Process] = set()
    deadline = time.monotonic() + grace
    while (members := find()) and time.monotonic() < deadline + _GIVE_UP_SECONDS:
        # What a program starts once it was asked to stop is its clean-up, so only the first round is asked.
        ask = not seen
        for process in members:
            with suppress(psutil.Error):
                if time.monotonic() > deadline:
                    process.kill()
                elif ask:
                    process.terminate()
                    if sys.platform != "win32":
                        process.send_signal(signal.SIGCONT)
        seen.update(members)
        time.sleep(0.01)
    return len(seen)
