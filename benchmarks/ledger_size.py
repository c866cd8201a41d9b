"""The bytes that one run adds to the ledger, before and after it is pruned."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import execute, table

RUNS = 100
HABEAS = [sys.executable, "-m", "habeas"]
AGENTS = {"prints one line": "date +%N", "prints 100 kB": "head -c 75000 /dev/urandom | base64"}


def measure(agent, folder):
    options = {"cwd": folder, "env": os.environ | {"HABEAS_HOME": str(folder / "state"), "HOME": str(folder)}}
    options["env"].pop("HABEAS_DB", None)
    run = [*HABEAS, "run", "--name", "job", "--file", "out.md", "--json", "--", "sh", "-c"]
    run += [f'echo "Report $HABEAS_RUN" > out.md; {agent}']
    size = (folder / "state/ledger.sqlite3").stat
    execute(run, **options)
    empty = size().st_size
    for _ in range(RUNS):
        execute(run, **options)
    before = size().st_size
    for verb in (["prune", "--keep", "0.001s"], ["verify"]):
        subprocess.run([*HABEAS, "ledger", *verb], check=True, stdout=subprocess.DEVNULL, **options)
    return [f"{(bytes_ - empty) / RUNS:,.0f}" for bytes_ in (before, size().st_size)]


if __name__ == "__main__":
    rows = []
    for name, agent in AGENTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            rows.append([name, *measure(agent, Path(scratch))])
    table(["A verified run whose agent", "Bytes", "Once pruned"], rows)
