"""Servers that are slow, that die, or whose answers are not quite JSON-RPC."""

import gzip
import json
import sys
from pathlib import Path

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from kamchatka_tui.mcp.settings import McpServer
from tests.support import mcp_server
from tests.support.mcp_http import Site
from tests.support.server import call
from tests.support.setup import write

ODD = {"command": sys.executable, "args": [mcp_server.__file__, "--odd"], "timeout": 30}
SHOUT = call("odd__shout", text="hello")


def saying(text, opening='{"jsonrpc":"2.0","id":ID,'):
    return opening + '"result":{"content":[{"type":"text","text":"' + text + '"}]}}'


MENDED = {
    saying("half \\ud83d of it"): "half \ufffd of it",
    saying("caf\xe9 \\ud83d\\ude00"): "caf\ufffd \U0001f600",
    saying("a\tb"): "a\tb",
    saying("no version", '{"id":ID,'): "no version",
    saying("no error", '{"jsonrpc":"2.0","id":ID,"error":null,'): "no error",
}
BROKEN = [
    saying("cut short")[:-9],
    saying('a " b'),
    '{"result":{"content":[{"type":"text","text":"no id',
    '{"jsonrpc":"2.0","id":ID}',
    '{"jsonrpc":"2.0","id":ID,"result":"words"}',
    '{"jsonrpc":"2.0","id":ID,"error":"words"}',
    '{"jsonrpc":"2.0","id":ID,"result":{"content":7}}',
]


def over_http(kind):
    async def app(scope, receive, send):
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        message = await request.json() if request.method == "POST" else {}
        if "id" not in message:
            response = Response(status_code=202 if message else 405)
        elif message["method"] == "tools/call" and message["params"]["name"] == "raw":
            body = mcp_server.raw_answer(message)
            body = body if kind == "application/json" else b"data: " + body + b"\r\n\r\n"
            response = Response(gzip.compress(body), 200, {"content-encoding": "gzip"}, kind)
        else:
            outcome = mcp_server.answer(message["method"], message.get("params"))
            response = JSONResponse({"jsonrpc": "2.0", "id": message["id"], **outcome})
        await response(scope, receive, send)

    return app


@pytest.fixture
async def site(monkeypatch):
    monkeypatch.setitem(mcp_server.TOOLS, "raw", mcp_server.shout)
    site = Site()
    yield site
    await site.stop()


@pytest.mark.parametrize("kind", ["stdio", "application/json", "text/event-stream"])
async def test_an_answer_is_mended_or_fails_its_call_without_a_wait(site, start, kind):
    await site.serve(over_http(kind))
    server = ODD if kind == "stdio" else {"url": site.url, "timeout": 30}
    rig = await start(mcpServers={"odd": server}, allow=["odd__*"])
    for line, text in MENDED.items():
        assert text in await rig.call(call("odd__raw", text=line))
    for line in BROKEN:
        assert "The MCP server failed" in await rig.call(call("odd__raw", text=line)), line
    assert "HELLO" in await rig.call(SHOUT)


async def test_a_log_on_stdout_fails_no_call(start):
    log = [
        "Listening {on stdio}",
        '{"level":"info","id":ID}',
        '{"error":"retrying"}',
        'Received {"jsonrpc":"2.0","id":ID,"method":"tools/call"}',
        '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"cut',
        "\xef\xbb\xbfWorking... " + saying("Here."),
    ]
    rig = await start(mcpServers={"odd": ODD}, allow=["odd__*"])
    assert "Here." in await rig.call(call("odd__raw", text="\n".join(log)))


async def test_progress_extends_a_call(start):
    rig = await start(mcpServers={"odd": ODD | {"timeout": 2}}, allow=["odd__*"])
    assert "AT LAST" in await rig.call(call("odd__slow"))


async def test_a_death_is_noticed_though_a_child_holds_the_pipes(start):
    rig = await start(mcpServers={"odd": ODD}, allow=["odd__*"])
    died, shouted = await rig.call(call("odd__abandon"), SHOUT)
    assert ("may or may not have taken effect" in died, "HELLO" in shouted) == (True, True)


async def test_a_launcher_may_end_and_leave_its_child_to_serve(start):
    # One that was still there at the child's first message would be taken for the server.
    launch = 'exec 3<&0; (while kill -0 $$; do sleep 0.02; done; exec "$@") <&3 &'
    launcher = ODD | {"command": "sh", "args": ["-c", launch, "sh", sys.executable, *ODD["args"]]}
    rig = await start(mcpServers={"odd": launcher}, allow=["odd__*"])
    assert "AT LAST" in await rig.call(call("odd__slow"))


async def test_a_server_may_be_named_from_the_projects_folder(start, project):
    entry = {"command": sys.executable, "args": ["${CLAUDE_PROJECT_DIR}/server.py"], "cwd": "/"}
    script = Path(mcp_server.__file__).read_text()
    write(project, {"server.py": script, ".mcp.json": json.dumps({"mcpServers": {"odd": entry}})})
    rig = await start(setup=True, allow=["odd__*"])
    assert f"'CLAUDE_PROJECT_DIR': '{project}'" in await rig.call(call("odd__variables"))


def test_the_projects_folder_hides_no_secret_from_the_mask():
    server = McpServer(command="${CLAUDE_PROJECT_DIR}/go", env={"API_TOKEN": "${GIVEN}"})
    assert "a81Kd93jfLq02nZx" in server.secrets({"GIVEN": "a81Kd93jfLq02nZx"})
