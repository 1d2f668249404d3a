"""Jobs on the screen: their count, their page, the key, and the offers to go on."""

import pytest

from tests.support.rig import until
from tests.support.server import Turn, call, shell

GATE = "until [ -e go ]; do sleep 0.02; done"
CHECK = f"echo checking; {GATE}; echo Found $((1 + 1)) errors; exit 1"
OFFER = "Job 1 ended with exit 1. Have the model look at it?"


async def start_job(ui, command=CHECK):
    await ui.say("Check it.", Turn(calls=[shell(command, background=True)]), "It runs.")
    await ui.sees("auto mode · 1 job")


async def test_a_job_that_ends_by_itself_offers_to_go_on(app, project):
    async with app(mode="auto") as ui:
        await start_job(ui)
        (project / "go").touch()
        await ui.sees(OFFER, "Found 2 errors")
        await ui.sees("· 1 job", present=False)
        assert len(ui.server.requests) == 2
        ui.server.script += ["Mended."]
        await ui.answer()
        await ui.sees("Mended.")
        assert "Found 2 errors" in ui.sent.last


@pytest.mark.parametrize("line", ["Mend them.", "/continue"])
async def test_the_offer_takes_no_focus_and_gives_way(app, project, line):
    async with app(mode="auto") as ui:
        await start_job(ui)
        await ui.press("ctrl+o")
        (project / "go").touch()
        await ui.sees(OFFER)
        assert not ui.prompt.has_focus
        await ui.press("ctrl+o")
        await ui.say(line, "Mended.")
        await until(lambda: ui.prompt_area.question is None)
        assert "Found 2 errors" in ui.sent.text


async def test_the_page_follows_the_output_and_stops_the_job(app, project):
    async with app(mode="auto", size=(80, 24)) as ui:
        await start_job(ui, f"{GATE}; echo $((6 * 7)) requests; sleep 600")
        await ui.send("/jobs")
        await ui.sees("running", "Nothing yet.")
        (project / "go").touch()
        await ui.sees("42 requests")
        await ui.press("s")
        await ui.sees("stopped")
        await until(lambda: "stopped by the user" in ui.context[ui.context.next_id - 1].text)
        await ui.press("escape")
        assert ui.prompt_area.question is None


async def test_a_key_sends_the_running_command_to_the_background(app):
    async with app(mode="auto") as ui:
        ui.server.script += [Turn(calls=[shell(CHECK)]), "It runs on."]
        await ui.send("Check it.")
        await ui.sees("ctrl+b background")
        await ui.press("ctrl+b")
        await ui.sees("It runs on.", "· 1 job")
        assert "The user sent it to the background" in ui.sent.last


async def test_a_resumed_run_that_was_cut_short_offers_to_continue(app):
    async with app(mode="auto") as ui:
        await start_job(ui)
        ui.server.script += [Turn(calls=[shell(GATE)])]
        await ui.send("Wait.")
        await ui.sees("ctrl+b background")
        path = ui.thread.session.log.path
    async with app(session=path) as ui:
        await ui.sees("Job 1 is gone", "cut short. /continue")
        await ui.say("/continue", "Done.")
    async with app(session=path) as ui:
        await ui.send("/jobs")
        await ui.sees("There are no jobs.")
        await ui.sees("cut short", present=False)


async def test_an_ending_in_a_run_is_shown_at_once_and_then_only_as_its_item(app, project):
    holding = shell("touch go; until [ -e on ]; do sleep 0.02; done")
    async with app(mode="auto") as ui:
        await start_job(ui)
        ui.server.script += [Turn(calls=[holding]), "It failed."]
        await ui.send("Go on.")
        await ui.sees("» Job 1 ended (exit 1)", pane="chat")
        (project / "on").touch()
        await ui.sees("Found 2 errors", "It failed.", pane="chat")
        assert ui.text("chat").count("Job 1 ended") == 1
        path = ui.thread.session.log.path
    async with app(session=path) as ui:
        await ui.sees("Found 2 errors", "It failed.", pane="chat")
        assert ui.text("chat").count("Job 1 ended") == 1


async def test_the_question_about_a_host_says_that_a_lasting_yes_is_for_commands_too(app):
    async with app(size=(80, 24)) as ui:
        ui.server.script += [Turn(calls=[call("fetch", url="http://a.example/")])]
        await ui.send("Look it up.")
        await ui.sees("A lasting yes allows any command, and fetch, to reach a.example.")
