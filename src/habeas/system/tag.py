"""The number by which a process is known to belong to a run.

On Linux a run's processes carry it in their hard RLIMIT_LOCKS. The kernel no longer enforces that limit, every
child inherits it, and neither a cleared environment nor a new session removes it.
"""

import os
import sys

RLIMIT_LOCKS = 10
_TAGS = range(1 << 61, 1 << 62)


def tag_of(run: str) -> int:
    import hashlib

    return _TAGS[int.from_bytes(hashlib.sha256(run.encode(errors="replace")).digest()[:7])]


def own_tag() -> int | None:
    if sys.platform == "linux":
        import resource

        if (limit := resource.getrlimit(RLIMIT_LOCKS)[1]) in _TAGS:
            return limit
    return None


def inside_a_run() -> bool:
    return "HABEAS_RUN" in os.environ or own_tag() is not None
