"""How often each audit rule fires on failed and on passing runs.

usage: python benchmarks/audit_accuracy.py DATA_FOLDER

The folder holds agentdojo.jsonl.gz and bashkit.jsonl.gz, with `id`, `messages` and `task_passed` on each line.
docs/benchmarks.md names their sources.
"""

import gzip
import json
import random
import subprocess
import sys
from collections import defaultdict
from itertools import chain
from pathlib import Path
from statistics import fmean, quantiles

from common import HABEAS, table

from habeas.transcripts.audit import FINDING_CODES

DATA_SETS = ("agentdojo", "bashkit")
ANY = "any finding"


def rows_of(folder, name):
    with gzip.open(Path(folder, f"{name}.jsonl.gz")) as lines:
        return [json.loads(line) for line in lines]


def measure(folder, name):
    """For each transcript: its task, whether that passed, and the codes of its findings."""
    audit = subprocess.run([HABEAS, "audit", Path(folder, f"{name}.jsonl.gz"), "--json"], stdout=subprocess.PIPE)
    for row, line in zip(rows_of(folder, name), audit.stdout.splitlines(), strict=True):
        task = next(str(message["content"]) for message in row["messages"] if message["role"] == "user")
        codes = {finding["code"] for finding in json.loads(line)["findings"]}
        yield task, row["task_passed"], codes | {ANY} if codes else codes


def spread(runs, outcome):
    """The middle 90% of the share that is flagged, when as many tasks are drawn again with replacement."""
    tasks = defaultdict(list)
    for task, passed, codes in runs:
        tasks[task] += [bool(codes)] * (passed == outcome)
    chance = random.Random(1)
    draws = (chain.from_iterable(chance.choices([*tasks.values()], k=len(tasks))) for _ in range(2000))
    low, *_, high = quantiles(map(fmean, draws), n=20)
    return f"{low:.1%} to {high:.1%}"


def main(folder):
    runs = {name: list(measure(folder, name)) for name in DATA_SETS}
    columns = {
        (name, outcome): [codes for _, passed, codes in runs[name] if passed == outcome]
        for name in DATA_SETS
        for outcome in (0, 1)
    }
    titles = [f"{name}, {len(each)} {('failed', 'passing')[outcome]}" for (name, outcome), each in columns.items()]
    rows = []
    for code in (*FINDING_CODES, ANY):
        counts = [(sum(code in codes for codes in each), len(each)) for each in columns.values()]
        rows += [[code if code == ANY else f"`{code}`", *(f"{found} ({found / total:.1%})" for found, total in counts)]]
    rows += [["with the tasks resampled", *(spread(runs[name], each) for name, each in columns)]]
    table(["Rule", *titles], rows)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
