"""Staying inside the window, visibly and reversibly."""

import asyncio
import threading

import pytest

from tests.support.rig import until
from tests.support.server import Turn, call

FILLER = "The quick brown fox jumps over the lazy dog. " * 12


def is_for_a_summary(request):
    return "summar" in request.last.lower() and "tidy" not in request.last.lower()


def chatty(request):
    return "did some work" if is_for_a_summary(request) else FILLER


def compactions(rig):
    return [
        step.event for step in rig.context.history.steps.values() if step.event.action == "compact"
    ]


async def chat_until_compacted(rig, times=1):
    for number in range(200):
        await rig.say(f"Message {number}.")
        if len(compactions(rig)) >= times:
            return f"Message {number}."
    raise AssertionError("Nothing was compacted.")


@pytest.mark.parametrize("window", [10_000, 4096])
async def test_500_steps_stay_inside_the_window_with_pins_intact(start, server, project, window):
    (project / "a.txt").write_text(FILLER)
    steps = iter(range(500))

    def work(request):
        if is_for_a_summary(request):
            return "Read a.txt again and again."
        step = next(steps, None)
        return (
            "Done." if step is None else Turn(f"Step {step}.", calls=[call("read", path="a.txt")])
        )

    server.script, server.window = work, window
    rig = await start()
    await rig.do("/note Never touch prod.")
    await rig.do("/pin 2")
    assert (await rig.say("Work until done.")).answer == "Done."
    assert not server.refusals
    steps_sent = [request for request in server.requests if not is_for_a_summary(request)]
    assert len(steps_sent) == 501
    assert all("Never touch prod." in r.text and "Work until done." in r.text for r in steps_sent)
    assert 2 < len(compactions(rig)) < 125


async def test_a_pin_outlasts_two_compactions_a_resume_and_the_model(start, server, project):
    server.script, server.window = chatty, 4096
    rig = await start(session=project / "log")
    await rig.do("/note Never touch prod.")
    await rig.do("/pin 2")
    await chat_until_compacted(rig, times=2)
    await rig.aclose()
    server.script = []
    rig = await start(session=project / "log", auto_compact=False)
    server.window = None
    assert "pinned" in await rig.call(call("amend", action="drop", ids=[2], reason="old"))
    assert (rig.context[2].state, rig.context[2].version) == ("pinned", 1)


async def test_a_poor_summary_loses_nothing_and_can_be_edited_and_undone(start, server, project):
    (project / "AGENTS.md").write_text("Use tabs.")
    server.script, server.window, server.flavour = chatty, 4096, "template"
    rig = await start()
    latest = await chat_until_compacted(rig)
    assert all(text in rig.sent.text for text in ("Use tabs.", latest, "did some work"))
    assert not server.refusals
    assert sum("tidy" in item.text for item in rig.context if item.id > 1) == 1
    [event] = compactions(rig)
    await rig.do(f"/revise {event.added.id} We talked about foxes.")
    await rig.do("/undo")
    await rig.do("/undo")
    assert rig.context[3].state == "active"
    await rig.say("And now?")
    assert "Message 0." in rig.sent.text
    assert len(compactions(rig)) == 1


async def test_a_message_sent_during_compaction_waits(start, server):
    hold = threading.Event()
    server.script = lambda r: Turn("A summary.", hold=hold) if is_for_a_summary(r) else FILLER
    rig = await start()
    for _ in range(6):
        await rig.say()
    compacting = asyncio.create_task(rig.do("/compact 3"))
    await until(server.holding.is_set)
    sending = asyncio.create_task(rig.say("Sent meanwhile."))
    await until(lambda: rig.agent.waiting)
    hold.set()
    plan, _ = await asyncio.gather(compacting, sending)
    assert "fold  #2" in plan
    assert rig.context[3].state == "active"
    assert "A summary." in rig.sent.text
    assert rig.sent.last == "Sent meanwhile."


async def test_a_request_that_cannot_fit_is_not_sent(start, server):
    rig = await start(context_limit=3000)
    await rig.do(f"/note {FILLER * 30}")
    await rig.do("/pin 2")
    result = await rig.agent.send("Hello.")
    assert (result.stopped, server.requests) == ("failed", [])
    assert "have to go" in result.error
    assert "2  pinned" in result.error


async def test_compaction_can_be_turned_off(start, server):
    server.script, server.window = chatty, 3000
    rig = await start(auto_compact=False)
    results = [await rig.agent.send("Go on.") for _ in range(25)]
    assert results[-1].stopped == "failed"
    assert not compactions(rig)


async def test_an_overflow_that_the_server_reports_compacts_and_retries(start, server):
    server.script, server.window, server.tells_window = chatty, 3000, False
    rig = await start()
    assert rig.session.meter.window is None
    await chat_until_compacted(rig)
    assert len(server.refusals) == 1
    assert rig.session.meter.window == 3000
