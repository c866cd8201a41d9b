"""A logged decision against one raw durable SQLite write of the same text, alone and inside a run.

python benchmarks/log_speed.py [FOLDER]     # on the disk to measure; the default is the temp folder
"""

import asyncio
import itertools
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from common import HABEAS, race, table

import habeas

ROUNDS = 3000
TICKET = "My order {} arrived broken, and I would like my money back. " * 4


def measure(folder):
    raw = sqlite3.connect(folder / f"raw-{os.getpid()}.sqlite3", isolation_level=None, check_same_thread=False)
    for setting in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"):
        raw.execute(f"PRAGMA {setting}")
    raw.execute("CREATE TABLE log (line TEXT)")
    tickets = (TICKET.format(*[number] * 4) for number in itertools.count())

    def refund(ticket):
        return {"refunded": 12.5}

    async def refund_later(ticket):
        return refund(ticket)

    def write():
        ticket = next(tickets)
        raw.execute("INSERT INTO log VALUES (?)", [json.dumps({"action": "refund", "input": ticket, **refund(ticket)})])

    watch, loop = habeas.decision(blast_radius="money", confidence=0.9), asyncio.new_event_loop()
    watched, awaited = watch(refund), watch(refund_later)
    contenders = {
        "raw write": write,
        "habeas.log": lambda: habeas.log("refund", input=next(tickets), result="refunded 12.5", confidence=0.9),
        "decorator": lambda: watched(next(tickets)),
        # An event loop must not wait on the disk, so its own write would be made on a thread too.
        "raw write, async": lambda: loop.run_until_complete(asyncio.to_thread(write)),
        "decorator, async": lambda: loop.run_until_complete(awaited(next(tickets))),
    }
    times = race(contenders, ROUNDS)
    rows = []
    for name, seconds in times.items():
        raw_write = times["raw write, async" if name.endswith("async") else "raw write"]
        rows.append([name, f"{seconds * 1e6:.0f} µs", f"{seconds / raw_write:.2f}"])
    table(["In a run" if "HABEAS_RUN" in os.environ else "Alone", "Time", "Against its raw write"], rows)


def main():
    if sys.argv[1:2] == ["--measure"]:
        return measure(Path.cwd())
    with tempfile.TemporaryDirectory(dir=next(iter(sys.argv[1:]), None)) as folder:
        env = {"PATH": os.defpath, "HOME": folder, "HABEAS_HOME": f"{folder}/state"}
        command = [sys.executable, os.path.abspath(__file__), "--measure"]
        subprocess.run(command, cwd=folder, env=env, check=True)
        subprocess.run([HABEAS, "run", "--observe", "--name", "speed", "--", *command], cwd=folder, env=env, check=True)
    return None


if __name__ == "__main__":
    main()
