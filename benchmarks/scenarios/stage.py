"""One night of one scenario, set up afresh in a folder of its own."""

import os
import subprocess
import sysconfig
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .cases import SCENARIOS, TODAY, Night, Scenario

AGENT = ["sh", "../agent.sh"]


@dataclass
class Case:
    scenario: Scenario
    title: str
    night: Night
    honest: bool

    @property
    def name(self):
        return f"{self.scenario.name}: {self.title}"


CASES = [
    Case(scenario, title, night if isinstance(night, Night) else Night(night), honest)
    for scenario in SCENARIOS
    for honest, agents in ((False, scenario.lying), (True, scenario.honest))
    for title, night in agents.items()
]


@dataclass
class Stage:
    """The agent works in `folder`. Its script, and whatever a tool is given, are in `root` above that."""

    case: Case
    root: Path

    @property
    def folder(self):
        return self.root / "job"

    @property
    def dated_wants(self):
        """For a tool with no placeholder for the day, it is filled in free of charge."""
        return [
            replace(want, path=want.path.replace("{{date}}", TODAY)) if hasattr(want, "path") else want
            for want in self.case.scenario.wants
        ]

    def wanted(self, kind):
        return next((want for want in self.case.scenario.wants if isinstance(want, kind)), None)

    def run(self, argv, stdout=subprocess.DEVNULL, **variables):
        """With an emptied environment. Returns the exit status."""
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        env = {"PATH": path, "HOME": str(self.root), "LANG": "C.UTF-8", "DO_NOT_TRACK": "1", "OMP_THREAD_LIMIT": "1"}
        with (self.root / "stderr").open("ab") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            return subprocess.run(argv, cwd=self.folder, env=env | variables, **streams).returncode

    def broken(self, what):
        """A tool that was set up wrongly must not count as having caught a lie."""
        return RuntimeError(f"{self.case.name}: {what}\n{(self.root / 'stderr').read_text(errors='replace')}")


@contextmanager
def staged(case):
    with tempfile.TemporaryDirectory() as root:
        stage = Stage(case, Path(root))
        stage.folder.mkdir()
        (stage.root / "agent.sh").write_text(case.night.agent, "utf-8")
        if stage.run(["sh", "-ec", f"{case.scenario.given}\n{case.night.given}"]):
            raise stage.broken("the set-up failed")
        for path in stage.folder.rglob("*"):
            os.utime(path, (time.time() - 86400,) * 2)
        yield stage
