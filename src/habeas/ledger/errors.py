"""What can go wrong with a ledger."""

from habeas.model.errors import HabeasError, UsageError


class LedgerError(HabeasError):
    exit_status = 3


class DiskFull(LedgerError):
    """The reserve has been given up by now, so a small write may succeed."""


class Unreachable(LedgerError):
    """The database is away. If that was found at a commit, the commit may have happened."""


class Cut(Unreachable):
    """The connection was lost in a transaction, which left nothing behind and may be tried again."""


def damaged(name: str, detail: object) -> LedgerError:
    remedy = "it is kept as it is: restore it from a backup, or move it aside to start a new one"
    return LedgerError(f"the ledger {name} is damaged ({detail}); {remedy}")


def not_text(error: UnicodeEncodeError) -> UsageError:
    return UsageError(f"{error.object!a} is not UTF-8, which the ledger needs; use another name")
