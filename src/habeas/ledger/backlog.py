"""Which proposals awaited a person, now or at some moment since a given time."""

from typing import NamedTuple

from habeas.ledger.database import Ledger

_SELECT = "SELECT project, job, action, run, state, moved_at, expires FROM proposals WHERE"
_QUERY = (
    f"{_SELECT} state IN ('pending', 'unknown', 'held')"
    f" UNION ALL {_SELECT} state = 'sent' AND moved_at > ?"
    f" UNION ALL {_SELECT} state IN ('approved', 'sending', 'failed', 'rejected', 'expired', 'withheld')"
    " AND moved_at > ?"
)


class Waiting(NamedTuple):
    project: str
    job: str
    action: str
    run: str
    state: str
    # Whether it was pending all the while. Any other may or may not have been counted as waiting.
    throughout: bool


def since(ledger: Ledger, moment: int, now: int) -> list[Waiting]:
    return [
        Waiting(project, job, action, run, state, state == "pending" and moved <= moment and (expires or 0) > now)
        for project, job, action, run, state, moved, expires in ledger.rows(_QUERY, (moment, moment))
    ]
