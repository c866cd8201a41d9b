"""Plays an example with the command in its README, and holds what it prints against what the README shows."""

import json
import os
import re
import shlex
import subprocess
import sys

from harness import HERE, codes, needs

ROOT = HERE.parent
# Ids, dates, times and durations are not the same twice.
VARYING = r"\b(?:run|prop|ask|task|decision)-\w{10}\b|\d{4}-\d\d-\d\d|\b\d\d:\d\d\b|(?<=, )[\d.]+s\b"


def steady(text):
    return re.sub(VARYING, "*", text)


class Play:
    """The README has a `console` block that begins with the command. It may leave lines out, and words for a `…`.

    `then` are shell lines to run afterwards, with the stand-ins still up. `options` and `env` go to play.py.
    """

    def __init__(self, tmp_path, example, mode, *options, then="", env=None):
        needs("bwrap", "git")
        readme = (ROOT / "examples" / example / "README.md").read_text("utf-8")
        block = re.search(rf"(?s)```console\n\$ python (examples/play.py {example} {mode})\n(.*?)```", readme)
        self.root = tmp_path / "play"
        self.dir, self.world = self.root / example, self.root / "world"
        listed, home = self.root / "runs.json", tmp_path / "user"
        home.mkdir()
        done = subprocess.run(
            [sys.executable, *block[1].split(), *options, "--keep", self.root, "--shell"],
            input=f"habeas runs --json > {shlex.quote(str(listed))}\n{then}\n",
            cwd=ROOT,
            env={"PATH": os.environ["PATH"], "HOME": str(home), **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=600,
        )
        self.printed = done.stdout
        assert done.returncode == 0 and "Traceback" not in self.printed, self.printed
        assert list(home.iterdir()) == []
        self.runs = sorted(json.loads(listed.read_text("utf-8"))["runs"], key=lambda run: run["started_at"])

        printed = iter(steady(self.printed).splitlines())
        for shown in filter(None, steady(block[2]).splitlines()):
            pattern = ".*".join(map(re.escape, shown.split("…")))
            assert any(re.fullmatch(pattern, line) for line in printed), f"{shown}\nis not in\n{self.printed}"

    @property
    def verdicts(self):
        """Each run's job, final verdict and reason codes, oldest first."""
        return [(run["job"], run["verdict"], *sorted(codes(run))) for run in self.runs]

    def received(self, pattern):
        return [path.read_bytes() for path in sorted(self.world.glob(pattern))]

    def status_of(self, command):
        """The exit status of a command that `tried` put into `then`."""
        return int(re.search(rf"(?m)^{re.escape(command)} exited (\d+)$", self.printed)[1])


def tried(*commands):
    return "".join(f'habeas {command}; echo "{command} exited $?"\n' for command in commands)
