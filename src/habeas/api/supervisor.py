"""Requests from a Python program inside a run."""

import os

from habeas.model.errors import CouldNotCheck, HabeasError, UsageError
from habeas.system.channel.client import ask_supervisor
from habeas.system.tag import own_tag

_ERRORS = {b"2": UsageError, b"3": CouldNotCheck}


def in_a_run() -> bool:
    return "HABEAS_RUN" in os.environ or own_tag() is not None


def request(packed: bytes, run: str | None = None) -> bytes:
    reply = ask_supervisor(packed, run)
    if reply[:1] != b"0":
        raise _ERRORS.get(reply[:1], HabeasError)(reply[1:].decode())
    return reply[1:]
