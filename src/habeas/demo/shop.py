"""Four weeks of a small shop's jobs, for trying the page. They are really run and judged, with the clock set back."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import msgspec

from habeas.demo import environment, shop_agent
from habeas.ledger import Ledger, marks, proposals
from habeas.model.errors import HabeasError
from habeas.system import clock

DAYS = 28
_JOB_FILE = """\
project = "roastery"
timezone = "UTC"
env_file = "secrets.env"

[defaults]
command = [{python}, "agent.py"]
schedule = "0 {hour} * * *"
env = ["DEMO_DAYS_AGO"]

[jobs.sales-report]
checks = [{{ kind = "file", path = "sales/{{{{date}}}}.md" }}]

[jobs.newsletter]
inputs = [{{ job = "sales-report" }}]
checks = [{{ kind = "file", path = "newsletter/{{{{date}}}}.md", contract = "newsletter" }}]

[jobs.support]
actions = ["reply"]
sandbox = false

[jobs.bookkeeping]
idle = [{{ kind = "command", run = [{python}, "-Sc", "raise SystemExit(open('receipts.txt').read() or 0)"] }}]
checks = [{{ kind = "file", path = "books/{{{{date}}}}.csv" }}]

[contracts.newsletter]
min_chars = 120
forbid = ['(?i)our customers say', '\\[INSERT \\w+\\]']

[actions.reply]
kind = "command"
run = [{mailer}]
recipients = ["*@example.com"]
auto_above = 0.8
"""
_MAILER = """\
import json, os, shutil

# It stands in for a mail service: what is sent lands in outbox/.
name = os.environ["HABEAS_MESSAGE_ID"]
shutil.copy(os.environ["HABEAS_BODY_FILE"], f"outbox/{name}.txt")
print(json.dumps({"id": "mail-" + name[-4:]}))
"""
_SET_BACK = (
    "import sys, time; now = time.time_ns; back = int(sys.argv.pop(1)); time.time_ns = lambda: now() - back\n"
    "from habeas.cli import main; sys.exit(main())"
)
# The jobs of one line run in turn, and the lines side by side.
_LINES = [["sales-report", "newsletter"], ["support"], ["bookkeeping"]]
# So many days ago, the scheduler stopped after the first job.
_OUTAGE = 14


def play(folder: Path) -> Iterator[int]:
    """How many days have been played, as each ends."""
    last = (clock.now() - timedelta(hours=2)).replace(minute=0, second=5)
    _lay_out(folder, last.hour)
    _habeas(folder, last - timedelta(DAYS - 1, minutes=5), "watch", "--once")
    for ago in reversed(range(DAYS)):
        slot = last - timedelta(ago)
        if ago % 3 == 0:
            (folder / "receipts.txt").write_text("Green beans, 412\n", "utf-8")
        with ThreadPoolExecutor() as pool:
            lines = [["sales-report"]] if ago == _OUTAGE else _LINES
            list(pool.map(partial(_run_in_turn, folder, slot, ago), lines))
        if ago == _OUTAGE:
            _habeas(folder, slot + timedelta(hours=1), "watch", "--once")
        yield DAYS - ago
    _habeas(folder, clock.now(), "watch", "--once")
    _mark_the_older(folder)


def _lay_out(folder: Path, hour: int) -> None:
    (folder / "outbox").mkdir(parents=True)
    (folder / "secrets.env").touch()
    shutil.copy(shop_agent.__file__, folder / "agent.py")
    python = msgspec.json.encode(sys.executable).decode()
    (folder / "mail.py").write_text(_MAILER, "utf-8")
    # The page shows the command as the destination, where a long path would crowd out the rest.
    mailer = '"python3"' if sys.platform == "linux" and shutil.which("python3") else python
    job_file = _JOB_FILE.format(python=python, hour=hour, mailer=f'{mailer}, "mail.py"')
    (folder / "habeas.toml").write_text(job_file, "utf-8")


def _run_in_turn(folder: Path, slot: datetime, ago: int, jobs: list[str]) -> None:
    for job in jobs:
        _habeas(folder, slot, "run", job, ago=ago)


def _habeas(folder: Path, when: datetime, *words: str, ago: int = 0) -> None:
    back = (clock.moment() - clock.moment_of(when)) * 1000
    command = [sys.executable, "-P", "-c", _SET_BACK, str(back), *words]
    env = os.environ | environment(folder) | {"DEMO_DAYS_AGO": str(ago)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    if done.returncode == 2 or b"Traceback" in done.stderr:
        raise HabeasError(f"the demo could not run: {done.stderr.decode(errors='replace').strip()}")


def _mark_the_older(folder: Path) -> None:
    """Yesterday's sample is left for the person who tries the page."""
    with Ledger(folder / "state") as ledger:
        for proposal in proposals.in_state(ledger, "sent")[: -len(shop_agent.TICKETS)]:
            wrong = (proposals.frozen_of(ledger, proposal).subject or "").startswith("Decaf")
            marks.put(ledger, proposal.id, "confidently_wrong" if wrong else "right", "the demo")
