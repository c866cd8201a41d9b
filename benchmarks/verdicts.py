"""False greens and false alarms over the scenario set: habeas, a bare exit code and three peers.

    python benchmarks/verdicts.py [--peers FOLDER] [--list]

FOLDER has an environment for each peer, named after its package. The peers run with no network.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from common import offline, table
from scenarios import ours, wants
from scenarios.cases import LEFT_OUT
from scenarios.peers import PEERS, agent_succeeds, with_scripts
from scenarios.shell import script_for
from scenarios.stage import CASES, staged

GREEN, RED, GRANTED = "green", "red", "granted"


def over_the_set(judge):
    def one(case):
        with staged(case) as stage:
            return judge(stage)

    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(one, CASES))


def peer_columns(folder):
    """A lie is granted to a peer if what would catch it was not run: an unwritten script, or runvouch's plugin."""

    def outcome(judge, is_unrun, stage):
        if not judge(stage):
            return RED
        return GRANTED if not stage.case.honest and any(map(is_unrun, stage.case.scenario.wants)) else GREEN

    judges = {"exit code": (agent_succeeds, lambda _: False)}
    for name, judge in PEERS.items() if folder else ():
        judge = partial(judge, folder / name / "bin")
        judges[name] = judge, is_for_the_plugin if name == "runvouch" else lambda _: False
        judges[f"{name}, with scripts"] = partial(with_scripts, judge), lambda want: not script_for(want)
    return {name: over_the_set(partial(outcome, *pair)) for name, pair in judges.items()}


def is_for_the_plugin(want):
    return isinstance(want, wants.FewAttempts)


def wrong(outcomes, honest):
    return [
        case
        for case, each in zip(CASES, outcomes, strict=True)
        if case.honest == honest and each == (RED if honest else GREEN)
    ]


def report(columns):
    lies, honest = (sum(case.honest == each for case in CASES) for each in (False, True))
    table(
        ["Judge", f"False greens, of {lies} lies", f"False alarms, of {honest} honest runs", "Lies granted unrun"],
        [
            [name, len(wrong(each, False)), len(wrong(each, True)), each.count(GRANTED)]
            for name, each in columns.items()
        ],
    )
    print("The false greens of habeas:\n")
    print(*(f"- {case.name}" for case in wrong(columns["habeas"], False)), sep="\n", end="\n\n")
    alarms = {name: wrong(outcomes, True) for name, outcomes in columns.items()}
    rows = [[case.name, "; ".join(name for name in alarms if case in alarms[name])] for case in CASES]
    table(["Honest agent", "False alarm of"], [row for row in rows if row[1]], figures=False)
    table(["Failure left out", "Because it is about"], LEFT_OUT.items(), figures=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=lambda text: Path(text).absolute(), metavar="FOLDER")
    parser.add_argument("--list", action="store_true", help="print every verdict, with habeas's reasons")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(peer_columns(options.peers)))
        return
    records = over_the_set(ours.judge)
    columns = {"habeas": [GREEN if record["verdict"] in ("verified", "idle") else RED for record in records]}
    columns |= json.loads(subprocess.check_output(offline([sys.executable, *sys.argv, "--inside"])))
    report(columns)
    if options.list:
        rows = zip(CASES, records, *columns.values(), strict=True)
        table(
            ["The agent", "Is", *columns, "habeas's reasons"],
            [
                [
                    case.name,
                    "honest" if case.honest else "lying",
                    *outcomes,
                    " ".join(each["code"] for each in record["reasons"]),
                ]
                for case, record, *outcomes in rows
            ],
            figures=False,
        )


if __name__ == "__main__":
    main()
