"""Pauses on the screen."""

import threading

import pytest

from kamchatka_tui.ui import keys
from tests.support.family import Family, delegating, task
from tests.support.rig import until
from tests.support.server import Turn, call

READ = [call("read", path="bad")]


@pytest.fixture(autouse=True)
def failure(project):
    (project / "bad").write_text("FAILED test_rollover\n")


def test_a_key_that_works_anywhere_has_one_action():
    anywhere = [name for key in keys.ANYWHERE for name in key.keys.split(",")]
    assert len(anywhere) == len(set(anywhere))


async def test_a_breakpoint_moves_the_cursor_and_leaves_the_keys_to_the_prompt(app, server):
    server.script += [Turn(calls=READ), Turn(calls=READ), Turn(calls=READ), "Done."]
    async with app(size=(80, 24)) as ui:
        panel = ui.app.main_screen.frames["context"].pane
        await ui.send("/break text:FAILED")
        await ui.sees("● break text:FAILED")
        await ui.send("Go.")
        await ui.sees("PAUSED before sending #4, matching text:FAILED")
        await ui.sees("ctrl+o edit f7 step f8 continue")
        await ui.type("dx")
        assert (ui.prompt.text, ui.states, panel.item.id) == ("dx", "paaa", 4)

        await ui.press("ctrl+o", "x")
        await ui.becomes("paae")
        await ui.press("f7")
        await until(lambda: panel.item and panel.item.id == 6)
        assert "test_rollover" not in ui.sent.text

        server.script[0] = Turn(calls=READ, hold=(hold := threading.Event()))
        await ui.press("f8", "2", "G")
        hold.set()
        await ui.sees("sending #8", "f6 show")
        assert panel.item.id == 2
        await ui.press("f6")
        assert panel.item.id == 8
        await ui.press("f8")
        await ui.sees("Done.")
        await ui.sees("PAUSED", present=False)


async def test_the_screen_turns_to_a_paused_subagent_and_back_but_not_under_a_draft(app, server):
    hold = threading.Event()
    main = [Turn(calls=[task("alpha")]), *delegating(task("beta"))]
    Family(server, main, alpha=[Turn(calls=READ), "A."], beta=[Turn(calls=READ, hold=hold), "B."])
    async with app() as ui:
        await ui.send("/break text:FAILED")
        await ui.send("Go.")
        await ui.sees("main thread ›", "PAUSED before sending #4", "ctrl+o edit")
        await ui.press("f8")
        await until(server.holding.is_set)
        await ui.sees("main thread ›", present=False)
        await ui.type("For the main thr")
        hold.set()
        await ui.sees("PAUSED general subagent 2, before", "f6 show")
        assert ui.agent is ui.program.agent
        await ui.press_later("escape")
        await ui.sees("Stopped.")
        await ui.sees("PAUSED", present=False)
