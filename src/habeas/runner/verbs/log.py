"""A decision is recorded. It can lower the run's verdict, and never raise it."""

import msgspec

from habeas.ledger import decisions
from habeas.model.decisions import Entry
from habeas.model.reasons import Reason, excerpt
from habeas.runner.requests import Requests
from habeas.system.entries import fit


class _Opening(msgspec.Struct):
    # Before a decorated function first acts, it asks whether anyone is there to record it, and for the job's limit.
    opening: bool = False


_opening, _entry = msgspec.json.Decoder(_Opening).decode, msgspec.json.Decoder(Entry).decode


def answer(requests: Requests, header: bytes, contents: bytes) -> bytes:
    if _opening(header).opening:
        return msgspec.json.encode({"max_attempts": requests.setting.job.max_attempts})
    entry, draft = fit(_entry(header), requests.setting.masker), requests.draft
    if entry.outcome == "stopped" and not any(fault.code == "retries" for fault in draft.seen.faults):
        message = f"the same {entry.action} call failed again and again, and was stopped: {excerpt(entry.result or '')}"
        draft.fault(Reason("retries", message))
    record = draft.record
    decision = decisions.put(requests.ledger, entry, record.project, record.job, record.id)
    return msgspec.json.encode({"id": decision, "outcome": entry.outcome})
