"""Verifies the ledger's chain, exports it as JSON Lines, or moves it to PostgreSQL."""

from argparse import ArgumentParser, Namespace

from habeas.cli.options import add_json, refuse_inside_a_run
from habeas.ledger import Ledger, LedgerError, Unreachable
from habeas.ledger.verify import Verification, verify
from habeas.model.errors import HabeasError
from habeas.reports.export import export
from habeas.reports.terminal import to_json


def arguments(parser: ArgumentParser) -> None:
    verbs = parser.add_subparsers(required=True, dest="verb")
    verifying = verbs.add_parser("verify", help="check every entry, blob and look-up table; exit 1 on any fault")
    verifying.add_argument("--head", metavar="HASH", help="a head from an earlier time, which must still be there")
    exporting = verbs.add_parser("export", help="print every entry as one line of JSON, oldest first")
    exporting.add_argument("--no-blobs", action="store_true", help="leave out free text and kept output")
    add_json(verbs.add_parser("move", help="bring this machine's ledger into the empty database that HABEAS_DB names"))
    add_json(verifying)
    add_json(exporting)


def main(args: Namespace) -> int:
    if args.verb == "move":
        return _move(args.json)
    if args.verb == "export":
        with Ledger() as ledger:
            for line in export(ledger, not args.no_blobs):
                print(to_json(line))
        return 0
    try:
        with Ledger() as ledger:
            result = verify(ledger, args.head)
    except Unreachable:
        # Not being able to look is no sign of damage.
        raise
    except LedgerError as error:
        result = Verification(problems=[str(error)])
    if args.json:
        print(to_json(result))
    elif not result.ok:
        raise HabeasError("\n".join(["the ledger does not verify", *result.problems]))
    else:
        print(f"The ledger is whole: {result.entries:,} entries, head {result.head or 'none'}")
    return 0 if result.ok else 1


def _move(as_json: bool) -> int:
    from habeas.ledger.move import move

    refuse_inside_a_run("ledger move")
    result, kept = move()
    said = f"The ledger has moved, and verifies: {result.entries:,} entries, head {result.head or 'none'}"
    print(to_json(result) if as_json else f"{said}\nThe old file is kept as {kept}")
    return 0
