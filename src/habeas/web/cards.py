"""A proposal and a run, gathered for their templates."""

from contextlib import suppress
from typing import Any, NamedTuple

from habeas.gate import states
from habeas.ledger import Ledger, blobs, calls, proposals
from habeas.model.proposals import Part, Proposal
from habeas.model.reasons import Reason
from habeas.model.record import Kept, Record, State
from habeas.reports import lineage, timeline
from habeas.reports.marking import violations_in
from habeas.reports.proposals import ProposalView
from habeas.reports.runs import facts_of
from habeas.web.render import image_type

_PREVIEW_BYTES, _IMAGE_BYTES = 64 << 10, 8 << 20
_MOST_SENDS, _MOST_OUTPUTS, _MOST_CALLS = 20, 20, 100
Due = dict[str, tuple[State, str]]


class Attached(NamedTuple):
    part: Part
    text: str | None
    is_image: bool


class Output(NamedTuple):
    kept: Kept
    # None if it is not text.
    text: str | None
    violations: list[Reason]


def due(ledger: Ledger) -> Due:
    """Looking must write nothing, so what a sweep would record is only shown."""
    return {proposal.id: (state, message) for proposal, state, message in states.due(ledger)}


def of_proposal(ledger: Ledger, proposal: Proposal, moves: Due) -> dict[str, Any]:
    view, frozen = ProposalView(ledger, proposal), proposals.frozen_of(ledger, proposal)
    card = view.data() | {"moved": proposal.moved, "frozen": frozen, "caution": view.caution()}
    card["attachments"] = [_attached(ledger, part) for part in frozen.attachments]
    if proposal.id in moves:
        card["state"], card["message"] = moves[proposal.id]
    return card


def of_run(ledger: Ledger, record: Record) -> dict[str, Any]:
    kept, moves = {one.name: one for one in record.kept}, due(ledger)
    steps = timeline.steps(blobs.get(ledger, kept["stdout"].digest)) if "stdout" in kept else []
    # An agent program's answer, or else what a script printed.
    said = kept.get("answer") or (None if record.usage.program else kept.get("stdout"))
    failed = [one for one in record.kept if one.name.partition(" ")[0] in {check.kind for check in record.checks}]
    sends = [proposals.find(ledger, one.id) for one in record.proposals[:_MOST_SENDS]]
    skipped = max(0, calls.count(ledger, record.id) - _MOST_CALLS)
    return {
        "record": record,
        "said": said and _output(ledger, record, said),
        "outputs": [_output(ledger, record, one) for one in failed[:_MOST_OUTPUTS]],
        "steps": steps,
        "calls": [timeline.of_call(call) for call in calls.of_run(ledger, record, skipped)],
        "earlier_calls": skipped,
        "sends": [of_proposal(ledger, proposal, moves) for proposal in sends],
        "lineage": lineage.trace(ledger, record),
        "facts": [(name, value) for name, value in facts_of(record) if value],
    }


def _output(ledger: Ledger, record: Record, kept: Kept) -> Output:
    content = blobs.get(ledger, kept.digest)
    return Output(
        kept, None if b"\0" in content else content.decode(errors="replace"), violations_in(record, kept.name)
    )


def _attached(ledger: Ledger, part: Part) -> Attached:
    content, text = (part.size <= _IMAGE_BYTES and blobs.unless_pruned(ledger, part.digest)) or b"", None
    with suppress(UnicodeError):
        text = content.decode() if part.size <= _PREVIEW_BYTES and b"\0" not in content else None
    return Attached(part, text, bool(image_type(content)))
