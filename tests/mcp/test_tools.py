"""`habeas mcp`: its tools, and the protocol as the official client and careless ones speak it."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from harness import expect

TOKYO = 'timezone = "Asia/Tokyo"'
CONTRACT = 'checks = [{ kind = "file", path = "out.md", contract = "note" }]'
NOTE = "[contracts.note]\nrequire = ['{{run}}']\n"


def said(talk, replies):
    return [json.loads(talk.text(reply)) for reply in replies]


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_uses_every_tool(talk, receiver, mode, revision):
    script = f"""
    import asyncio, mcp
    async def main():
        run = os.environ["HABEAS_RUN"]
        async with mcp.Client(mcp.StdioServerParameters(command="habeas", args=["mcp"]), mode="{mode}") as client:
            seen.append([client.protocol_version, [tool.name for tool in (await client.list_tools()).tools]])
            for name, arguments in [
                ("propose", dict(action="send", body="Hello")),
                ("ask", dict(text="Which format?")),
                ("log", dict(action="classify", result="spam", confidence=1)),
                ("check", dict(text=run)),
                ("find", dict(id=run)),
                ("clock", dict()),
            ]:
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result
                seen.append(json.loads(result.content[0].text))
    asyncio.run(main())
    """
    record, (hello, *replies) = talk(script, 'actions = ["send"]', receiver.action() + NOTE, TOKYO, checks=CONTRACT)
    assert hello == [revision, ["propose", "ask", "log", "check", "find", "clock"]]
    proposal, question, decision, checked, found, clock = replies
    expect(record, "waiting")
    inbox = talk.project.json("inbox")
    assert [inbox[kind][0]["id"] for kind in ("proposals", "questions")] == [proposal["id"], question["id"]]
    assert "spam" in talk.project.habeas("show", decision["id"]).stdout
    assert (checked["ok"], found["state"], clock["zone"]) == (True, "running", "Asia/Tokyo")
    assert all(reply["now"].endswith("+09:00") for reply in replies)
    assert abs(datetime.fromisoformat(clock["now"]) - datetime.now(UTC)) < timedelta(minutes=5)


def test_an_error_says_what_to_change_and_what_time_it_is(talk):
    script = """
    start()
    call("propose", action="send", body="Hello")
    call("propose", action="send")
    call("log", action="x", outcome="returned")
    call("check", text="A draft")
    call("clok")
    """
    _, (*failures, unknown) = talk(script, top=TOKYO)
    words = ["do not list it", "body or body_file", "unknown field `outcome`", "no contract"]
    for reply, content, word in zip(failures, said(talk, failures), words, strict=True):
        assert reply["result"]["isError"] and word in content["error"] and content["now"].endswith("+09:00")
    assert 'did you mean "clock"' in unknown["error"]["message"] and "+09:00" in unknown["error"]["message"]


def test_a_draft_is_checked_as_the_run_will_check_it(talk):
    script = """
    start()
    open("draft.md", "wb").write(b"\\xef\\xbb\\xbf" + os.environ["HABEAS_RUN"].encode() + b"\\r\\n")
    call("check", file="draft.md")
    call("check", text="Something else")
    call("check", text="x", contract="notes")
    call("check", file="/dev/stdin")
    """
    good, bad, misnamed, stdin = said(talk, talk(script, rest=NOTE, checks=CONTRACT)[1])
    assert good["ok"] and [one["code"] for one in bad["violations"]] == ["missing_required"]
    assert 'did you mean "note"' in misnamed["error"] and not stdin["ok"]


def test_echo_find_gives_no_receipt_and_nothing_of_another_project(talk, receiver):
    rest = receiver.action(keys='approval = "never"')
    script = 'start(); call("propose", action="send", body="Hello"); call("ask", text="Which colour?")'
    sent, question = said(talk, talk(script, 'actions = ["send"]', rest, 'project = "one"')[1])
    assert talk.project.habeas("answer", question["id"], "Always blue.").returncode == 0
    script = f"""
    start()
    for name in ("{sent["id"]}", "prop-0000000000", "{question["id"]}"):
        call("find", id=name)
    call("find", words="colour")
    """
    own = said(talk, talk(script, top='project = "one"')[1])
    assert [own[0]["state"], own[1]["found"]] == ["sent", False] and "4711" not in str(own)
    assert "Always blue." in own[2]["ruling"] and "Always blue." in own[3]["rulings"][0]["ruling"]
    foreign = said(talk, talk(script, top='project = "two"')[1])
    assert [reply.get("found") for reply in foreign[:3]] == [False] * 3 and foreign[3]["rulings"] == []


def test_a_bad_message_gets_an_error_and_the_next_is_answered(talk):
    script = """
    start()
    for line in (b"{nonsense", b"42", b"[" * 100_000, b'{"id": 7, "params": {"x": "' + b"x" * (17 << 20) + b'"}}'):
        send(line)
        hear()
    send([0] * 1_000_000)
    hear()
    ask("resources/list")
    ask("tools/call", name="clock", arguments=[1])
    ask("tools/list", _meta={"io.modelcontextprotocol/protocolVersion": "2999-01-01"})
    send(b"")
    tell("notifications/cancelled", id=None, requestId=99)
    send(b'\\xef\\xbb\\xbf{"jsonrpc": "2.0", "id": "p", "method": "ping"}\\r')
    hear()
    send([{"jsonrpc": "2.0", "id": 3, "method": "ping"}, {"jsonrpc": "2.0", "method": "notifications/initialized"}])
    hear()
    ask("initialize", protocolVersion="2024-11-05")
    ask("initialize", protocolVersion="2999-01-01")
    """
    *errors, ping, batch, old, new = talk(script)[1]
    assert [one["error"]["code"] for one in errors] == [-32700, -32600, -32700, -32600, -32600, -32601, -32602, -32022]
    assert errors[3]["id"] == 7 and "16 MiB" in errors[3]["error"]["message"]
    assert (ping["id"], ping["result"], [one["id"] for one in batch]) == ("p", {}, [3])
    assert [one["result"]["protocolVersion"] for one in (old, new)] == ["2024-11-05", "2025-11-25"]


def test_outside_a_run_each_tool_says_so(project):
    server = project.start("mcp", stdin=subprocess.PIPE)
    out, _ = server.communicate(
        '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "clock"}}\n', 60
    )
    assert "only inside a run" in out and server.returncode == 0
    assert "only inside a run" in project.habeas("mcp", "--server", "shop").stderr
