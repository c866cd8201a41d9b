"""A server at a `url`: the official SDK's own on loopback, and one that only fails."""

import socket
import threading

import pytest
import uvicorn
from harness import codes, expect, wait_for
from mcp.server.mcpserver import Context, MCPServer

TOKEN = "Bearer 9f8e7d6c5b4a39281706"
JOB = 'servers = ["far"]\nactions = ["post"]'
START = 'start("--server", "far")\n'


def declared(url):
    server = f'[servers.far]\nurl = "{url}"\nheaders = {{ Authorization = "env:FAR_AUTH" }}\ntools = ["whoami"]\n'
    return server + '[actions.post]\nkind = "mcp"\nserver = "far"\ntool = "post"\napproval = "never"\n'


@pytest.fixture(params=[False, True], ids=["events", "json"])
def far(request):
    served, posted = MCPServer("far"), []

    @served.tool()
    def whoami(context: Context) -> str:
        return f"you are\u2028{context.request_context.request.headers['authorization']}"

    @served.tool()
    def post(text: str) -> str:
        posted.append(text)
        return '{"id": "post-1"}'

    server = uvicorn.Server(uvicorn.Config(served.streamable_http_app(json_response=request.param), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_for(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", posted
        server.should_exit = True
        thread.join(30)


def test_a_remote_server_is_called_with_a_header_that_the_agent_never_sees(talk, far):
    talk.project.env["FAR_AUTH"], (url, posted) = TOKEN, far
    record, (who, _) = talk(START + 'call("whoami"); call("post", text="Hello")', JOB, declared(url))
    expect(record, "verified")
    assert talk.text(who) == "you are\u2028[masked FAR_AUTH]" and posted == ["Hello"] and not record["notes"]


def test_a_remote_server_that_turns_the_login_down_is_named(talk, receiver):
    talk.project.env["FAR_AUTH"], receiver.reply = TOKEN, (401, b"Token expired")
    record, (who,) = talk(START + 'call("whoami")', JOB, declared(receiver.url))
    assert "HTTP 401: Token expired" in talk.text(who) and codes(record, "notes") == {"server_failed"}
    assert len(receiver.bodies) == 1


def test_a_credential_cannot_be_written_into_the_job_file(talk):
    talk.prepare("", JOB, declared("http://127.0.0.1/mcp").replace("env:FAR_AUTH", TOKEN))
    assert "servers.far.headers.Authorization: is a secret" in talk.project.habeas("run", "job").stderr
