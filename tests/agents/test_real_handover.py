"""The real agent programs get the briefing, call habeas's tools, and repair a broken contract."""

import json
import sys
from pathlib import Path

import pytest
from agents.real_programs import CODEX_CONFIG, DONE, runner, use, write
from harness import codes, expect

CHECKED = 'checks = [{ kind = "file", path = "out.md", contract = "report" }]'
CONTRACT = "[contracts.report]\nrequire = ['^Total:']\n"
RULE = 'Amounts are in 円, "quoted" and \\ whole.'
UNCONFINED = ("-s", "danger-full-access", "Do the job.")
FLAGS = {"claude": ("--allowedTools", "Bash"), "codex": UNCONFINED, "gemini": (), "opencode": ()}
SERVER = """
import json, sys
name, nothing = {"name": "shop", "version": "1"}, {"type": "object", "properties": {}}
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": name},
    "tools/list": {"tools": [{"name": "stock", "description": "What is in stock.", "inputSchema": nothing}]},
    "tools/call": {"content": [{"type": "text", "text": "4217 in stock"}]},
}
for line in sys.stdin:
    asked = json.loads(line)
    if "id" in asked:
        known = asked["method"] in results
        body = {"result": results[asked["method"]]} if known else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **body}), flush=True)
"""


@pytest.fixture
def run(project):
    return runner(project)


def shell(program, command):
    if program == "codex":
        return use("exec_command", cmd=command)
    tool = {"claude": "Bash", "gemini": "run_shell_command", "opencode": "bash"}[program]
    return use(tool, command=command, description="step")


def call(program, server, tool, **arguments):
    if program == "codex":
        return use(tool, **arguments) | {"namespace": f"mcp__{server}"}
    return use(f"mcp__{server}__{tool}" if program == "claude" else f"{server}_{tool}", **arguments)


def heard(request, text):
    return json.dumps(text, ensure_ascii=False)[1:-1] in request["said"]


def ruled(project, rule=RULE):
    project.write("rules/amounts.md", rule)
    return 'rules = ["amounts"]\n'


@pytest.mark.parametrize("program", FLAGS)
def test_each_program_is_briefed_and_repairs_a_broken_contract(project, run, program):
    replies = [shell(program, "echo Draft > out.md"), DONE, shell(program, "echo Total: 3 > out.md"), DONE]
    keys = f'agent = "{program}"\nrepair = 1\n{ruled(project)}prices = {{ input = 1, output = 10 }}'
    record = run(program, replies, *FLAGS[program], keys=keys, checks=CHECKED, rest=CONTRACT)
    expect(record, "verified")
    assert [one["returned_by"] for one in record["attempts"]] == ["hook" if program == "claude" else "rerun", None]
    assert all(heard(request, RULE) and heard(request, "Do the job.") for request in record["requests"])
    assert [heard(request, "missing_required") for request in record["requests"]] == [False, False, True, True]
    assert record["usage"]["tokens"]["output"] == 200
    assert float(record["cost_usd"]) == pytest.approx(sum(float(one["cost_usd"] or 0) for one in record["attempts"]))
    assert codes(record, "notes") == {"repaired"}


@pytest.mark.parametrize(("program", "flags"), [("claude", ()), ("codex", ("--dangerously-bypass-hook-trust",))])
def test_a_model_that_only_claims_a_repair_is_let_go_by_the_hook_and_fails(run, program, flags):
    replies = [shell(program, "echo Draft > out.md"), DONE]
    keys = f'agent = "{program}"\nrepair = 2'
    record = run(program, replies, *flags, *FLAGS[program], keys=keys, checks=CHECKED, rest=CONTRACT)
    expect(record, "failed", "missing_required")
    assert ([one["returned_by"] for one in record["attempts"]], len(record["requests"])) == (["hook", "hook", None], 4)


def test_claude_is_started_again_where_its_hooks_are_off(project, run):
    project.write(".claude/settings.json", '{"disableAllHooks": true}')
    replies = [shell("claude", "echo Draft > out.md"), DONE, shell("claude", "echo Total: 3 > out.md"), DONE]
    record = run(
        "claude", replies, *FLAGS["claude"], keys='agent = "claude"\nrepair = 1', checks=CHECKED, rest=CONTRACT
    )
    expect(record, "verified")
    assert record["attempts"][0]["returned_by"] == "rerun" and heard(record["requests"][2], "missing_required")


def test_claude_keeps_its_own_system_prompt_hooks_and_servers(project, run):
    project.write("server.py", SERVER)
    own = {"mcpServers": {"own": {"command": sys.executable, "args": ["server.py"], "alwaysLoad": True}}}
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch own-hook-ran"}]}]}}
    flags = ["--append-system-prompt", "Be terse.", "--settings", json.dumps(hooks), "--mcp-config", json.dumps(own)]
    replies = [call("claude", "own", "stock"), call("claude", "habeas", "clock"), DONE, write(project), DONE]
    keys = f'agent = "claude"\nrepair = 1\n{ruled(project)}'
    record = run("claude", replies, *flags, "--allowedTools", "Write", "mcp__own", keys=keys)
    expect(record, "verified")
    last = record["requests"][-1]
    assert all(heard(last, text) for text in ("Be terse.", RULE, "4217 in stock"))
    assert (project.dir / "own-hook-ran").exists() and codes(record, "notes") == {"repaired"}


@pytest.mark.parametrize("place", ["file", "flag"])
def test_codex_keeps_its_own_instructions_and_servers(project, run, place):
    project.write("server.py", SERVER)
    own = 'mcp_servers.own = { command = "python3", args = ["server.py"], omit_tools_from = ["deferred"] }\n'
    config = Path(project.env["HOME"], ".codex", "config.toml")
    config.parent.mkdir()
    config.write_text(CODEX_CONFIG + own + 'developer_instructions = "Be terse."\n' * (place == "file"))
    flags = ["-c", "developer_instructions=Be terse."] * (place == "flag")
    first = run("codex", [DONE], *flags, *UNCONFINED, keys=f'agent = "codex"\n{ruled(project)}')["requests"][0]
    assert heard(first, "Be terse.") and heard(first, RULE)
    assert {"mcp__own", "mcp__habeas"} <= set(first["tools"])


@pytest.mark.parametrize("program", ["claude", "codex"])
def test_a_briefing_too_long_for_an_argument_reaches_the_model(project, run, program):
    for number in range(20):
        project.write(f"rules/topic{number:02}.md", f"Rule {number}.\n" + "A line of the rule.\n" * 450)
    keys = f'agent = "{program}"\nrules = {json.dumps([f"topic{number:02}" for number in range(20)])}'
    assert heard(run(program, [DONE], *FLAGS[program], keys=keys)["requests"][0], "Rule 19.")


@pytest.mark.parametrize(("program", "resume"), [("claude", ["--continue"]), ("codex", ["resume", "--last", "Go on."])])
def test_a_resumed_session_gets_this_runs_briefing_and_reasons(project, run, program, resume):
    run(program, [DONE], *FLAGS[program], keys=f'agent = "{program}"\n{ruled(project)}')
    keys = f'agent = "{program}"\nrepair = 1\n{ruled(project, "Amounts are in euros now.")}'
    first, second = run(program, [DONE], *resume, keys=keys)["requests"]
    assert heard(first, "Amounts are in euros now.") and heard(second, "out.md does not exist")


@pytest.mark.parametrize(
    ("program", "flags", "keys"),
    [
        ("claude", (), 'tools = ["Write"]'),
        ("codex", UNCONFINED, ""),
        ("codex", ("-s", "read-only", "Do the job."), ""),
        ("opencode", (), 'tools = ["write"]'),
    ],
)
def test_each_program_calls_habeas_and_a_jobs_server_from_the_sandbox(project, run, program, flags, keys):
    project.write("server.py", SERVER)
    server = f'[servers.shop]\ncommand = ["{sys.executable}", "server.py"]\ntools = ["stock"]\n'
    action = '[actions.send]\nkind = "webhook"\nurl = "http://127.0.0.1:8099/never"\n'
    replies = [call(program, "shop", "stock"), call(program, "habeas", "propose", action="send", body="Hello"), DONE]
    keys = f'agent = "{program}"\nactions = ["send"]\nservers = ["shop"]\n{keys}'
    record = run(program, replies, *flags, keys=keys, checks="", rest=server + action)
    expect(record, "waiting")
    assert record["enforced"]["sandbox"] and record["notes"] == []
    assert heard(record["requests"][-1], "4217 in stock") and heard(
        record["requests"][-1], record["proposals"][0]["id"]
    )
