"""A call of `habeas hook`, against starting Python. It runs itself as the agent of a job with `repair`.

Each call makes the supervisor hold a 4 KB file against a contract.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import HABEAS, PYTHON_START, against_python, race

ROUNDS = 100
JOB = """
[jobs.job]
command = {command}
repair = 2
checks = [{{ kind = "file", path = "out.md", contract = "report" }}]

[contracts.report]
min_chars = 150
require = ['^Total:']
reject = ["refusal", "reasoning_leaked", "truncated"]
"""
EVENT = json.dumps({"hook_event_name": "Stop", "last_assistant_message": "Done."}).encode()


def call(argv):
    return subprocess.run(argv, input=EVENT, capture_output=True, check=True).stdout


def agent():
    hook = [HABEAS, "hook"]
    assert json.loads(call(hook))["decision"] == "block", "the hook does not look at the file"
    lines = "".join(f"Order {number} was packed, and left the store on time.\n" for number in range(80))
    # The repair that is left keeps the supervisor looking at each call.
    Path("out.md").write_text(f"{lines}Total: 80 orders.\n")
    assert json.loads(call(hook)) == {}
    medians = race({"python -c pass": lambda: call(PYTHON_START), "habeas hook": lambda: call(hook)}, ROUNDS)
    against_python(medians)


def main():
    with tempfile.TemporaryDirectory() as folder:
        command = json.dumps([sys.executable, str(Path(__file__).absolute()), "agent"])
        Path(folder, "habeas.toml").write_text(JOB.format(command=command))
        env = os.environ | {"HABEAS_HOME": f"{folder}/state", "HOME": folder}
        subprocess.run([HABEAS, "run", "job"], cwd=folder, env=env, check=True)


if __name__ == "__main__":
    agent() if sys.argv[1:] else main()
