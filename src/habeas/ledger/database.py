"""The ledger's database: opening it safely, transactions, and what its failures mean."""

import errno
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from habeas.ledger import schema
from habeas.model.errors import HabeasError, UsageError
from habeas.system.locks import Lock
from habeas.system.places import state_folder

_WAIT_SECONDS = 60
_RESERVE_BYTES = 1 << 20


class LedgerError(HabeasError):
    exit_status = 3


class DiskFull(LedgerError):
    """The reserve has been given up by now, so a small write may succeed."""


class Ledger:
    """Open it with `with`. A ledger that cannot be read is an error, and is left exactly as it is."""

    def __init__(self, folder: Path | None = None) -> None:
        if os.environ.get("HABEAS_DB"):
            raise UsageError("HABEAS_DB is set, but this version keeps its ledger in SQLite only; unset it")
        self.folder = folder or state_folder()
        self.path = self.folder / "ledger.sqlite3"
        # On a full disk SQLite cannot even read. Deleting this file makes room to read, and to record the failure.
        self._reserve = self.folder / "reserve"

    def __enter__(self) -> Self:
        try:
            self._connection = self._open()
        except DiskFull:
            self._connection = self._open()
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Durable when the block ends. It takes the write lock at once, since a reader that upgrades cannot wait."""
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            raise

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Every read in the block sees the same moment, and holds up no writer."""
        self.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def execute(self, statement: str, values: Sequence[object] = ()) -> int:
        """Returns how many rows it changed."""
        return self._cursor(statement, values).rowcount

    def row(self, query: str, values: Sequence[object] = ()) -> Any:
        try:
            return self._cursor(query, values).fetchone()
        except sqlite3.Error as error:
            raise self.explain(error) from None

    def rows(self, query: str, values: Sequence[object] = ()) -> Iterator[Any]:
        try:
            yield from self._cursor(query, values)
        except sqlite3.Error as error:
            raise self.explain(error) from None

    def ensure_room(self) -> None:
        """Raises DiskFull unless the reserve is in place, or can be put back."""
        if self._reserve.exists():
            return
        draft = self._reserve.with_suffix(f".{os.getpid()}")
        try:
            # Random, because a file system may store zeros in no space at all.
            draft.write_bytes(os.urandom(_RESERVE_BYTES))
            draft.replace(self._reserve)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise self.explain(error) from None

    def damaged(self, detail: object) -> LedgerError:
        remedy = "it is kept as it is: restore it from a backup, or move it aside to start a new one"
        return LedgerError(f"the ledger {self.path} is damaged ({detail}); {remedy}")

    def explain(self, error: sqlite3.Error | OSError) -> LedgerError:
        name = getattr(error, "sqlite_errorname", "")
        no_space = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or name == "SQLITE_FULL"
        if no_space or (name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")) and self._nearly_full()):
            with suppress(OSError):
                self._reserve.unlink()
            return DiskFull(f"the disk that holds {self.folder} is full; free some space")
        if name.startswith("SQLITE_BUSY"):
            return LedgerError(f"the ledger {self.path} stayed locked for {_WAIT_SECONDS}s; close what has it open")
        if isinstance(error, OSError) or name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")):
            return LedgerError(f"the ledger in {self.folder} cannot be used ({error}); check HABEAS_HOME and the disk")
        return self.damaged(error)

    def _cursor(self, statement: str, values: Sequence[object]) -> sqlite3.Cursor:
        try:
            return self._connection.execute(statement, values)
        except sqlite3.Error as error:
            raise self.explain(error) from None
        except UnicodeEncodeError as error:
            raise UsageError(f"{error.object!a} is not UTF-8, which the ledger needs; use another name") from None

    def _nearly_full(self) -> bool:
        import shutil

        return shutil.disk_usage(self.folder).free < _RESERVE_BYTES

    def _open(self) -> sqlite3.Connection:
        connection = None
        try:
            if not self.path.exists():
                self._create()
            # SQLite would take an empty file for a new database, and delete the journal beside it.
            if not self.path.stat().st_size:
                raise self.damaged("the file is empty")
            connection = sqlite3.connect(
                self.path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            connection.execute("PRAGMA synchronous = FULL")
            # On macOS a plain fsync stops at the drive's cache.
            connection.execute("PRAGMA fullfsync = ON")
            version = schema.version(connection)
            if not version:
                raise self.damaged("it has none of habeas's tables")
            if version > len(schema.MIGRATIONS):
                raise LedgerError(f"the ledger {self.path} was written by a newer habeas; upgrade this one")
            if version < len(schema.MIGRATIONS):
                schema.migrate(connection)
        except (sqlite3.Error, OSError, LedgerError) as error:
            if connection:
                connection.close()
            raise (error if isinstance(error, LedgerError) else self.explain(error)) from None
        return connection

    def _create(self) -> None:
        """Builds the database aside and moves it into place, so that one which exists is never half made."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        while not (lock := Lock(self.folder / "locks" / "create")).held:
            lock.close()
            time.sleep(0.01)
        with closing(lock):
            if self.path.exists():
                return
            if Path(f"{self.path}-wal").exists():
                raise self.damaged("the file is gone, but its journal is still there")
            draft = self.path.with_suffix(".new")
            for leftover in self.folder.glob(f"{draft.name}*"):
                leftover.unlink()
            draft.touch(0o600)
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                schema.migrate(connection)
                connection.execute("PRAGMA journal_mode = WAL")
            draft.replace(self.path)
