"""Pauses in a script, and in a program that embeds the agent."""

import json

import kamchatka_tui
from tests.support.server import Turn, call


def test_a_script_that_ends_paused_says_so_and_the_next_goes_on(ask, server, project):
    (project / "bad").write_text("FAILED test_rollover\n")
    calls = [call("read", path="bad"), call("shell", command="rm bad")]
    server.script += [Turn("Reading.", calls=calls), "Done."]
    flags = ("--session", "log.jsonl", "--script", "-")
    done = ask(*flags, "--json", stdin="/break text:FAILED\n/pause\nGo.\n/step\n/elide 4\n")
    *events, result = map(json.loads, done.stdout.splitlines())
    pauses = [(e["reason"], e["ids"]) for e in events if e["type"] == "pause"]
    assert pauses == [("pause", []), ("breakpoint", [4])]
    assert (done.returncode, result["stopped"], len(result["refused"])) == (4, "paused", 1)
    assert len(server.requests) == 1

    done = ask(*flags, stdin="/continue\n/pause\nMore.\n")
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert "Paused before the next request.\nThe script ended while" in done.stderr
    assert "test_rollover" not in server.requests[-1].text


async def test_an_embedded_send_returns_at_a_pause(project, server):
    server.script += ["Done."]
    async with kamchatka_tui.start(
        project, model="scripted", base_url=server.url_for("chat")
    ) as it:
        await it.command("/break text:port")
        assert await it.send("The port is 80.") == ""
        await it.command("/revise 2 The port is 90.")
        assert await it.command("/continue") == "Done."
    assert "port is 90" in server.requests[-1].text
