"""The time that a proxy adds to one MCP call: habeas, which records it durably, against fastmcp, which does not.

    python benchmarks/proxy_speed.py PYTHON_WITH_FASTMCP

The measuring client is the agent of a real run, and takes turns between the same bare server reached three ways.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import HABEAS, offline, race, table

ROUNDS = 2000
SERVER = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                           "serverInfo": {"name": "echo", "version": "1"}},
            "tools/list": {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": line}]},
        }.get(message["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""
PEER = """
import sys
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
import asyncio
async def main():
    # One connected client is fastmcp's fastest way: it makes no new session for each call.
    async with Client(StdioTransport(sys.argv[1], ["server.py"])) as client:
        await create_proxy(client).run_async(show_banner=False)
asyncio.run(main())
"""


def caller(argv):
    process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=-1)
    number = 0

    def ask(method, params):
        nonlocal number
        number += 1
        process.stdin.write(
            b"%s\n" % json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode()
        )
        process.stdin.flush()
        return json.loads(process.stdout.readline())["result"]

    def call():
        # Each differs from the last, so that no blob is already stored.
        word = f"call {number} " + "x" * 200
        assert word in ask("tools/call", {"name": "echo", "arguments": {"word": word}})["content"][0]["text"]

    ask(
        "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "b", "version": "1"}}
    )
    process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
    ask("tools/list", {})
    return call


def measure(peer):
    ways = {
        "direct": [sys.executable, "server.py"],
        "habeas": [HABEAS, "mcp", "--server", "echo"],
        "fastmcp": [peer, "peer.py", sys.executable],
    }
    times = race({name: caller(argv) for name, argv in ways.items()}, ROUNDS)
    Path("times.json").write_text(json.dumps(times))


def main(peer):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "server.py").write_text(SERVER)
        Path(folder, "peer.py").write_text(PEER)
        Path(folder, "habeas.toml").write_text(
            f"[jobs.measure]\ncommand = {json.dumps([sys.executable, os.path.abspath(__file__), '--measure', peer])}\n"
            'servers = ["echo"]\nsandbox = false\nchecks = [{ kind = "file", path = "times.json" }]\n'
            'set = { FASTMCP_CHECK_FOR_UPDATES = "off", FASTMCP_TELEMETRY_MODE = "off" }\n'
            f"[servers.echo]\ncommand = {json.dumps([sys.executable, 'server.py'])}\n"
            'tools = ["echo"]\nenv = ["ECHO_TOKEN"]\n'
        )
        env = {"PATH": os.environ["PATH"], "HOME": folder, "HABEAS_HOME": f"{folder}/state"}
        env["ECHO_TOKEN"] = os.urandom(20).hex()
        subprocess.run(offline([HABEAS, "run", "measure"]), cwd=folder, env=env, check=True)
        shown = subprocess.check_output([HABEAS, "show", "measure", "--output", "calls"], cwd=folder, env=env)
        assert [json.loads(call)["outcome"] for call in shown.splitlines()] == ["answered"] * ROUNDS
        times = json.loads(Path(folder, "times.json").read_text())
    added = {name: times[name] - times["direct"] for name in ("habeas", "fastmcp")}
    rows = [[name, f"{seconds * 1e6:,.0f} µs", f"{seconds / added['fastmcp']:.2f}"] for name, seconds in added.items()]
    table(["Proxy", f"Added to a call of {times['direct'] * 1e6:,.0f} µs", "Of fastmcp's"], rows)


if __name__ == "__main__":
    measure(sys.argv[2]) if sys.argv[1] == "--measure" else main(os.path.abspath(sys.argv[1]))
