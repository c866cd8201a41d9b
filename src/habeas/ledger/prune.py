"""Deletes old blobs that nothing needs. No entry is touched, and each batch is an entry of its own.

A blob stays if any entry that names it is recent, names it in a field that lasts, or belongs to unfinished business.
"""

from collections.abc import Callable, Iterator
from datetime import timedelta

import msgspec

from habeas.ledger import blobs
from habeas.ledger.chain import append, blobs_of, decode, entries, link
from habeas.ledger.database import Ledger
from habeas.ledger.events.pruning import BlobsPruned, RetentionSet
from habeas.model.incidents import Detail
from habeas.system.clock import micros, moment
from habeas.system.files import digest_of

# Any field that is not named here lasts: rulings, questions, marks, tasks, and a send's destination and receipt.
_PERISHABLE = {
    "run_started": ("record", "definition", "fingerprints"),
    "run_finished": ("record", "kept", "case"),
    "run_settled": ("record",),
    "wait_ended": ("fingerprints",),
    "job_held": ("fingerprints",),
    "tool_called": ("asked",),
    "tool_answered": ("result",),
    "decision_logged": ("texts",),
    "proposed": ("parts",),
    "proposal_moved": ("parts", "baselines"),
    "proposal_refused": ("remark",),
    "incident_raised": ("detail",),
    "incident_closed": ("recovery",),
    "alert_sent": ("text", "receipt"),
    "channel_tried": ("error",),
    "baselines_taken": ("baselines",),
}
_BLOBS_IN_USE = (
    "SELECT detail FROM incidents UNION SELECT recovery FROM incidents UNION SELECT error FROM dead_channels"
    " UNION SELECT fingerprints FROM holds UNION SELECT baselines FROM jobs"
)
_LIVE_PROPOSALS = (
    "SELECT id FROM proposals WHERE state NOT IN ('sent', 'failed', 'rejected', 'expired') OR moved_at >= ?"
)
# Of each job, the last run of each of these sorts is what a later run, a view or a cap goes by.
_LAST = ("verdict = 'verified'", "mode != 'recheck' AND stance != 'refused'", "paid = 1")
_RUNS_IN_USE = (
    "SELECT latest FROM jobs",
    "SELECT id FROM runs JOIN jobs ON started = verified",
    "SELECT id FROM runs WHERE finished IS NULL OR verdict = 'waiting'",
    # Its own host may yet come back with its record.
    "SELECT id FROM runs JOIN events ON seq = finished WHERE codes = 'interrupted' AND body LIKE '%host_lost%'",
    "SELECT run FROM holds",
    "SELECT run FROM questions WHERE state = 'open'",
    "SELECT claim FROM claims WHERE state IN ('running', 'waiting', 'failed')",
    *(
        f"SELECT id FROM runs WHERE started IN (SELECT MAX(started) FROM runs WHERE {sort} GROUP BY project, job)"
        for sort in _LAST
    ),
)
# So that the write lock is held briefly, and the journal stays small.
_BATCH, _BATCH_BYTES = 256, 16 << 20


class Pruning(msgspec.Struct):
    blobs: int = 0
    size: int = 0
    # Those that are not what their digest says. They stay, so that `verify` goes on showing it.
    changed: int = 0


def retention(ledger: Ledger) -> timedelta | None:
    row = ledger.row("SELECT seconds FROM retention")
    return timedelta(seconds=row[0]) if row and row[0] else None


def is_kept_for_ever(ledger: Ledger) -> bool:
    """By a person's word, and not for want of one."""
    return bool(ledger.row("SELECT 1 FROM retention WHERE seconds IS NULL"))


def set_retention(ledger: Ledger, keep: timedelta | None, by: str) -> None:
    seconds = max(1, round(keep.total_seconds())) if keep else None
    ledger.write(lambda: append(ledger, RetentionSet(seconds=seconds, by=by)))


def prune(
    ledger: Ledger, keep: timedelta, by: str | None, dry_run: bool = False, stopping: Callable[[], object] = bool
) -> Pruning:
    """Safe beside any writer, and if it is cut short. A damaged chain is refused."""
    with ledger.snapshot():
        staying = _Staying(ledger, moment() - micros(keep))
    result = Pruning()
    for batch in _batches(ledger, staying, result, lambda: _BATCH if dry_run else ledger.step(_BATCH)):
        if stopping():
            break
        gone = batch if dry_run else _delete(ledger, staying, batch, by)
        result.blobs, result.size = result.blobs + len(gone), result.size + sum(gone.values())
    if not dry_run:
        ledger.shrink()
    return result


class _Staying:
    def __init__(self, ledger: Ledger, before: int) -> None:
        self._ledger, self.before, self._seen = ledger, before, 0
        self.stubs = {blobs.stub(digest) for (digest,) in ledger.rows(_BLOBS_IN_USE) if digest}
        live = _live(ledger, before)
        # Another job finds what to take as inputs in these runs' records, however late it comes.
        makers = {run for (run,) in ledger.stream("SELECT DISTINCT run FROM links WHERE role = 'made'")}
        now, previous, recent = moment(), "", False
        for entry in entries(ledger):
            if link(previous, *entry[:-1]) != entry.hash:
                raise ledger.damaged(f"entry {entry.seq} was changed, or the one before it is missing")
            previous, self._seen, event = entry.hash, entry.seq, decode(ledger, entry)
            # What follows a recent entry is recent, even if a machine with no clock of its own dated it 1970.
            recent = recent or before <= entry.at <= now
            run = getattr(event, "run", None)
            going = _PERISHABLE.get(entry.kind, ())
            if recent or entry.at > now or getattr(event, "proposal", run) in live:
                going = ()
            elif run in makers:
                going = tuple(field for field in going if field != "record")
            self.stubs.update(map(blobs.stub, blobs_of(event, but=going)))

    def catch_up(self) -> None:
        """Under the write lock: an entry that was made meanwhile may share an old blob."""
        for entry in entries(self._ledger, after=self._seen):
            self.stubs.update(map(blobs.stub, blobs_of(decode(self._ledger, entry))))
            self._seen = entry.seq


def _live(ledger: Ledger, before: int) -> set[str]:
    """The ids of the runs and proposals whose blobs all stay."""
    queries = [
        *((query, ()) for query in _RUNS_IN_USE),
        (_LIVE_PROPOSALS, (before,)),
        (f"SELECT run FROM run_proposals WHERE proposal IN ({_LIVE_PROPOSALS})", (before,)),
        ("SELECT id FROM runs WHERE ended_at >= ?", (before,)),
    ]
    live = {found for query, values in queries for (found,) in ledger.stream(query, values)}
    for (detail,) in list(ledger.rows("SELECT detail FROM incidents WHERE detail IS NOT NULL")):
        live.add(blobs.get_json(ledger, detail, Detail).subject)
    live.discard(None)
    rechecks = list(ledger.rows("SELECT id, rechecks FROM runs WHERE rechecks IS NOT NULL"))
    live |= {first for recheck, first in rechecks if recheck in live}
    return live | {recheck for recheck, first in rechecks if first in live}


def _batches(ledger: Ledger, staying: _Staying, result: Pruning, step: Callable[[], int]) -> Iterator[dict[str, int]]:
    """Sizes by digest. No read stays open from one batch to the next, since that would keep the journal growing."""
    # In the order in which SQLite stored them, so that whole pages come free from the first batch on.
    key = "digest" if ledger.address else "rowid"
    last: object = "" if ledger.address else 0
    query = f"SELECT {key}, digest FROM blobs WHERE {key} > ? ORDER BY {key} LIMIT 1000"
    batch, size, most = dict[str, int](), 0, 1
    while page := list(ledger.rows(query, (last,))):
        last = page[-1][0]
        for _, digest in page:
            if blobs.stub(digest) in staying.stubs:
                continue
            if not (row := ledger.row("SELECT content FROM blobs WHERE digest = ?", (digest,))):
                continue
            if not isinstance(row[0], bytes) or digest_of(row[0]) != digest:
                result.changed += 1
                continue
            most = most if batch else step()
            batch[digest], size = len(row[0]), size + len(row[0])
            if len(batch) >= most or size > _BATCH_BYTES:
                yield batch
                batch, size = {}, 0
    if batch:
        yield batch


def _delete(ledger: Ledger, staying: _Staying, batch: dict[str, int], by: str | None) -> dict[str, int]:
    def delete() -> dict[str, int]:
        staying.catch_up()
        gone = {
            digest: size
            for digest, size in batch.items()
            if blobs.stub(digest) not in staying.stubs
            and ledger.execute("DELETE FROM blobs WHERE digest = ?", (digest,))
        }
        if gone:
            stubs = tuple(digest[: blobs.STUB] for digest in gone)
            append(ledger, BlobsPruned(blobs=stubs, size=sum(gone.values()), before=staying.before, by=by))
        return gone

    gone = ledger.write(delete)
    # On a disk that is nearly full, the next batch needs the room that this one has freed.
    if ledger.step(4 * _BATCH) < 4 * _BATCH:
        ledger.shrink()
    return gone
