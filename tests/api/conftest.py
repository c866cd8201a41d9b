import json
import subprocess
import sys
import textwrap

import pytest
from harness import REPORT


class Program:
    """A user's Python program, started alone or as a job's agent."""

    def __init__(self, project):
        self.project = project

    def write(self, source):
        self.project.write("support.py", "import asyncio, os, habeas\n" + textwrap.dedent(source))

    def alone(self, source):
        self.write(source)
        options = {"cwd": self.project.dir, "env": self.project.env, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, "support.py"], timeout=60, check=False, **options)
        assert done.returncode == 0, done.stderr
        return done

    def in_a_run(self, source, keys=REPORT, rest="", work=True):
        self.write(source)
        finish = 'echo "Report for run $HABEAS_RUN" > out.md' if work else ""
        self.project.job(f"set -e\n'{sys.executable}' support.py\n{finish}\n", keys, rest)
        return self.project.run()

    def decisions(self, *keys):
        lines = self.project.habeas("stats", "--all", "--export", "decisions").stdout.splitlines()
        found = [json.loads(line) for line in lines]
        return [tuple(one[key] for key in keys) for one in found] if keys else found


@pytest.fixture
def program(project):
    return Program(project)
