"""Tasks a second: one worker against a shell loop with no checks, and against `habeas run` for each task."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from common import HABEAS, execute, race, table

TASKS, ROUNDS, LONG_QUEUE = 200, 3, 50_000
JOB = """
[jobs.job]
command = ["sh", "-c", "echo did {{task}} >> journal"]
checks = [{ kind = "file", path = "journal", contains = "{{task}}" }]
queue = "queue"
"""
SHELL = 'mkdir done; for f in queue/*; do mv "$f" done/ && sh -c "echo did $f >> journal"; done'


def project(root, tasks):
    folder = Path(tempfile.mkdtemp(dir=root))
    (folder / "habeas.toml").write_text(JOB)
    (folder / "queue").mkdir()
    for number in range(tasks):
        path = folder / "queue" / f"task-{number}"
        path.write_text("work\n")
        os.utime(path, (number, number))
    return {"cwd": folder, "env": os.environ | {"HABEAS_HOME": str(folder / "state"), "HOME": str(folder)}}


def first_tasks(place):
    """The time from the first task's end to that of TASKS more, which leaves out the start and the one listing."""
    with subprocess.Popen([HABEAS, "work", "job", "--json"], stdout=subprocess.PIPE, **place) as worker:
        worker.stdout.readline()
        began = time.perf_counter()
        verdicts = {json.loads(worker.stdout.readline())["verdict"] for _ in range(TASKS)}
        took = time.perf_counter() - began
        worker.terminate()
        worker.communicate()
    assert verdicts == {"verified"}, verdicts
    return took


def main():
    with tempfile.TemporaryDirectory() as root:
        fresh = [project(root, TASKS) for _ in range(2 * ROUNDS)]
        alone = project(root, 0)
        ids = iter(range(10**6))

        def run_each():
            for _ in range(TASKS // 10):
                execute([HABEAS, "run", "job", "--task", f"task-{next(ids)}"], **alone)

        contenders = {
            "a shell loop: no check, no record": lambda: execute(["sh", "-c", SHELL], **fresh.pop()),
            "habeas work --once": lambda: execute([HABEAS, "work", "job", "--once"], **fresh.pop()),
            "habeas run for each": run_each,
        }
        seconds = race(contenders, ROUNDS)
        seconds["habeas run for each"] *= 10
        for length in (2 * TASKS, LONG_QUEUE):
            seconds[f"at the head of {length:,} tasks"] = first_tasks(project(root, length))
    table(["", "Tasks a second"], [[name, f"{TASKS / took:,.0f}"] for name, took in seconds.items()])


if __name__ == "__main__":
    main()
