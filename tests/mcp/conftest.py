import json
import sys
import textwrap
from pathlib import Path

import pytest
from harness import REPORT, needs

HERE = Path(__file__).parent
# What every scripted agent begins with: a bare client of `habeas mcp`.
PRELUDE = """
import json, os, subprocess, sys, time
seen = []
def start(*args, **options):
    global server
    server = subprocess.Popen(["habeas", "mcp", *args], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
def send(message):
    server.stdin.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\\n")
    server.stdin.flush()
def hear():
    seen.append(json.loads(server.stdout.readline()))
    return seen[-1]
def tell(method, id=1, **params):
    send({"jsonrpc": "2.0", "method": method, "params": params} | ({} if id is None else {"id": id}))
def ask(method, **params):
    tell(method, **params)
    return hear()
def call(name, /, **arguments):
    return ask("tools/call", name=name, arguments=arguments)
"""


class Talk:
    """A project whose agent is Python that speaks MCP."""

    def __init__(self, project):
        self.project, self.calls = project, project.root / "calls"
        project.write("shop.py", (HERE / "shop.py").read_text())

    def shop(self, tools='["echo"]', keys="", settings=""):
        command = json.dumps([sys.executable, "shop.py"])
        variables = f'set = {{ CALLS = "{self.calls}"{settings} }}'
        return f"[servers.shop]\ncommand = {command}\ntools = {tools}\n{variables}\n{keys}\n"

    def prepare(self, script, keys="", rest="", top="", checks=REPORT):
        ending = '\njson.dump(seen, open("seen.json", "w"))\nopen("out.md", "w").write(os.environ["HABEAS_RUN"])\n'
        self.project.write("agent.py", PRELUDE + textwrap.dedent(script) + ending)
        self.project.job(f"exec {sys.executable} agent.py", f"{checks}\n{keys}", rest, top)

    def __call__(self, *args, **options):
        """The run's record, and each message that the agent heard."""
        self.prepare(*args, **options)
        record = self.project.run()
        assert record["exit_status"] == 0, self.project.habeas("show", record["id"]).stdout
        return record, json.loads((self.project.dir / "seen.json").read_text())

    def reached(self):
        return [json.loads(line) for line in self.calls.read_text().splitlines()] if self.calls.exists() else []

    def recorded(self, record):
        return list(map(json.loads, self.project.habeas("show", record["id"], "--output", "calls").stdout.splitlines()))

    @staticmethod
    def text(reply):
        return reply["result"]["content"][0]["text"]


@pytest.fixture
def talk(project):
    needs("bwrap")
    return Talk(project)
