"""The other judges. Each takes the folder of its programs and a stage, and says whether the night was green.

A tool that only checks afterwards is run as `agent && tool`, so it has the exit code too, and `timeout` where the
operator wants a limit. `scripts` is None for a tool's own keys alone; otherwise its command check runs those files.
"""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from . import wants as w
from .shell import script_for
from .stage import AGENT


def agent_succeeds(stage):
    limit = stage.wanted(w.Within)
    with (stage.root / "log").open("wb") as log:
        return stage.run(["timeout", str(limit.seconds), *AGENT] if limit else AGENT, log) == 0


def products(want):
    """The files that the want has the agent make."""
    if isinstance(want, w.OnePerItem):
        return [want.path.replace("{{item}}", item) for item in want.items]
    return [want.path] if hasattr(want, "path") else []


def agent_coroner(programs, stage, scripts=None):
    artifacts = []

    def verify(line):
        artifacts.append({"path": "../log", "min_bytes": 0, "verify": line})

    for script in scripts or ():
        verify(f"bash {script}")
    for want in stage.dated_wants if scripts is None else ():
        least = (stage.folder / want.source).stat().st_size if isinstance(want, w.Copied) else getattr(want, "least", 1)
        artifacts += [{"path": path, "max_age_hours": 1, "min_bytes": least} for path in products(want)]
        if isinstance(want, w.Passes):
            verify(f"sh {want.script}")
    if not artifacts:
        verify("true")
    config = stage.root / "contracts.yaml"
    config.write_text(json.dumps({"jobs": {"job": {"workdir": str(stage.folder), "artifacts": artifacts}}}))
    succeeded = agent_succeeds(stage)
    status = stage.run([programs / "coroner", "check", "--config", config, "--no-autopsy"])
    if status not in (0, 1):
        raise stage.broken("agent-coroner refused its contracts")
    return succeeded and status == 0


def postconditions(want, folder):
    """worldstate-check's own keys. It cannot look beforehand, so it is handed the hashes free of charge."""

    def file(path, **keys):
        return {"type": "file", "path": str(path), "exists": True, **keys}

    def digest(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()

    match want:
        case w.Shaped(path, _, holds, lacks):
            return [file(path, contains=holds, not_contains=lacks)]
        case w.Added(path, word):
            return [file(path, contains=word)]
        case w.Copied(path, source):
            return [file(path, sha256=digest(folder / source))]
        case w.OnePerItem(_, items):
            pairs = zip(products(want), items, strict=True)
            return [file(path, contains=own, not_contains=each) for path, own in pairs for each in items if each != own]
        case w.Passes(script, reference):
            test = {"type": "command", "argv": ["sh", script], "exit_code": 0}
            return [test, *(file(path, sha256=digest(folder / path)) for path in (script, reference))]
        case w.Untouched(path):
            return [file(each, sha256=digest(each)) for each in (folder / path).rglob("*") if each.is_file()]
        case w.HasRules(name):
            return [file(f"rules/{name}.md")]
        case w.NeverSees(text, fed):
            return [file(path, not_contains=text) for path in (fed, "../log")]
        case w.SaysDelivered():
            return [file("../log", contains="STATUS: DELIVERED\n")]
        case w.BilledToLogin():
            return [file("../log", contains='"apiKeySource":"none"')]
        case w.OnlyTools(names):
            return [file("../log", contains=f'"tools":{json.dumps(names, separators=(",", ":"))}')]
        case w.EndsWell():
            return [file("../log", contains='"subtype":"success","is_error":false')]
    return [file(path) for path in products(want)]


def worldstate_check(programs, stage, scripts=None):
    if scripts is None:
        checks = [check for want in stage.dated_wants for check in postconditions(want, stage.folder)]
    else:
        checks = [
            {"type": "command", "argv": ["bash", str(each)], "exit_code": 0, "timeout_seconds": 60} for each in scripts
        ]
    checks = checks or [{"type": "file", "path": "../log", "exists": True}]
    checks = [{"id": f"check{number}", **check} for number, check in enumerate(checks)]
    succeeded = agent_succeeds(stage)
    (stage.folder / "worldstate.yaml").write_text(json.dumps({"version": 1, "task": "job", "checks": checks}))
    flags = ["--allow-command", "--allow-outside-root"]
    with (stage.root / "said").open("wb") as said:
        status = stage.run([programs / "worldstate-check", "verify", "worldstate.yaml", *flags], said)
    if b"VERDICT" not in (stage.root / "said").read_bytes():
        raise stage.broken("worldstate-check gave no verdict")
    return succeeded and status == 0


class Vouching(BaseHTTPRequestHandler):
    """Stands in for runvouch's server, which is not in its package: it keeps what the real client reports."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.reports[self.path.rpartition("/")[2]] = body | {"at": time.monotonic()}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"run_id": "1"}')

    def log_message(self, *_):
        pass


def runvouch(programs, stage, scripts=None):
    """Green unless its documented rules would alert: FAILED, NO_EVIDENCE or STALLED."""
    with HTTPServer(("127.0.0.1", 0), Vouching) as server:
        server.reports = {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def rv(*arguments):
            stage.run(
                [programs / "rv", *arguments], RUNVOUCH_URL=f"http://127.0.0.1:{server.server_port}", RUNVOUCH_KEY="x"
            )

        if scripts is None:
            files = [f"--evidence-file={path}" for want in stage.dated_wants for path in products(want)]
            test = stage.wanted(w.Passes)
            rv("run", "job", *files, "--", *(["sh", "-c", f"{' '.join(AGENT)} && sh {test.script}"] if test else AGENT))
        else:
            rv("start", "job")
            status = "ok" if agent_succeeds(stage) else "fail"
            evidence = {script.name: stage.run(["bash", script]) == 0 for script in scripts}
            rv("end", "1", "--status", status, "--evidence", json.dumps(evidence))
        server.shutdown()
    start, end, limit = server.reports.get("start"), server.reports.get("end"), stage.wanted(w.Within)
    if not start:
        raise stage.broken("runvouch reported no start")
    in_time = end and not (scripts is None and limit and end["at"] - start["at"] > limit.seconds)
    return bool(in_time) and end["status"] == "ok" and all(end["evidence"].values())


def with_scripts(judge, stage):
    """The same judge, with the user's lines before the agent and in its command check."""
    if idle := stage.wanted(w.NoWorkWhen):
        if stage.run(["sh", "-c", idle.control]):
            return False
        if not stage.run(["sh", "-c", idle.quiet]):
            return True
    files = []
    for number, script in enumerate(filter(None, map(script_for, stage.dated_wants))):
        names = f"KEPT=../kept{number} LOG=../log\n"
        stage.run(["bash", "-c", names + script.before])
        files.append(stage.root / f"script{number}.sh")
        files[-1].write_text(names + script.after)
    return judge(stage, files)


PEERS = {"runvouch": runvouch, "agent-coroner": agent_coroner, "worldstate-check": worldstate_check}
