"""/redact takes an item's copies and quotations with it, or names where they are."""

import json

import pytest

from kamchatka_tui.context.events import Answered
from tests.support.rig import YES
from tests.support.server import Turn, call

SECRET = "zq81kfw02xv"
TEXT = (
    f"First some words.\nThe key is {SECRET}, and\n"
    '"the door is behind the old mill" 秘密の合言葉は山と川と海と空です'
)


def stored(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode(
        errors="replace"
    )


async def redact(rig, number):
    rig.answers.append(YES)
    return await rig.do(f"/redact {number}")


@pytest.mark.parametrize(
    "quote",
    [
        TEXT,
        SECRET,
        SECRET.upper(),
        "…or is behind the ol…",
        json.dumps(TEXT[38:60]),
        json.dumps(TEXT[-14:]),
    ],
    ids=["whole", "word", "capitals", "middle", "escaped", "ascii"],
)
async def test_a_quotation_of_any_part_goes_and_other_notices_stay(start, quote):
    rig = await start()
    await rig.do(f"/note {TEXT}")
    rig.thread.notice("error", f"Bad input: {quote}")
    rig.thread.notice("info", "The server is slow today.")
    await redact(rig, 2)
    log = rig.session.log.path.read_text()
    assert "Bad input" not in log
    assert "slow today" in log


async def test_a_servers_error_goes(start, home):
    rig = await start(Turn(status=400, body={"error": {"message": f"Cannot take '{SECRET}'"}}))
    assert SECRET in (await rig.agent.send(TEXT)).error
    await redact(rig, 2)
    assert SECRET not in stored(home)


async def test_a_quotation_of_what_only_the_whole_output_holds_goes(start, home):
    rig = await start(context_limit=8000)
    await rig.do("!seq 7000000 7030000")
    rig.thread.notice("error", "No such thing: 7015000")
    assert "7015000" in stored(home)
    await redact(rig, 2)
    assert "7015000" not in stored(home)


async def test_the_reason_for_another_edit_goes(start, home):
    rig = await start()
    await rig.do(f"/note {TEXT}")
    await rig.call(call("amend", action="note", content="Fine.", reason=f"saw {SECRET}"))
    assert "#4" in await redact(rig, 2)
    await redact(rig, 4)
    assert SECRET not in stored(home)


async def test_a_summarys_request_goes_and_the_summary_is_named(start):
    rig = await start()
    await rig.say(TEXT, "Noted.")
    rig.server.script += ["They told me where it is."]
    await rig.do("/fold 2-3")
    assert "#4" in await redact(rig, 2)
    [probe] = [event for event in rig.session.events if event.type == "probe"]
    assert (probe.question, probe.answer) == ("", "[redacted]")


@pytest.mark.parametrize("field", ["question", "subject", "option", "message", "rules"])
async def test_an_answer_that_quotes_it_loses_that_part(start, home, field):
    rig = await start()
    await rig.do(f"/note {TEXT}")
    quote = (f"shell:echo {SECRET}",) if field == "rules" else f"use {SECRET}"
    rig.session.record(Answered(**{"question": "Run it?", "answer": "no", field: quote}))
    await redact(rig, 2)
    assert SECRET not in stored(home)
    assert ("Run it?" in stored(home)) == (field != "question")


async def test_an_answer_goes_with_the_call_and_the_result_that_it_was_about(start, home):
    rig = await start()
    await rig.call(call("read", path="a"))
    answer = Answered(question="?", subject="one", answer="no", message="two", turn=3, call=0)
    seq = rig.session.record(answer).seq
    rig.project.user_state.remember_prompt("two")
    await redact(rig, 4)
    assert (rig.session.events[seq - 1].subject, rig.session.events[seq - 1].message) == (
        "one",
        "[redacted]",
    )
    assert not rig.project.user_state.prompts.read().prompts
    await redact(rig, 3)
    assert rig.session.events[seq - 1].subject == "[redacted]"


async def test_a_carried_note_goes_from_every_session_and_their_order_stays(start, home):
    for line in "/remember Something else.", f"/remember {TEXT}", "/forget 2":
        rig = await start()
        await rig.do(line)
        await rig.say("Hello.", "Hello.")
        await rig.aclose()
    rig = await start()
    before = [(saved.id, saved.modified) for saved in rig.program.opener.saved]
    said = await redact(rig, 2)
    assert "2 other sessions" in said
    assert SECRET not in stored(home)
    assert "Something else." in stored(home)
    assert [(saved.id, saved.modified) for saved in rig.program.opener.saved] == before


async def test_an_item_and_its_output_go_from_branches_too(start, home):
    rig = await start(context_limit=8000)
    await rig.say("Hello.", "Hello.")
    await rig.do("!seq 7000000 7030000")
    await rig.do("/branch")
    await rig.do("/branch")
    said = await redact(rig, 4)
    assert "7015000" not in stored(home)
    assert "7030000" not in stored(home)
    assert "checkpoints" in said
    assert "exports" in said


async def test_a_session_that_is_open_elsewhere_is_named_and_reached_once_closed(start, home):
    other = await start()
    await other.do(f"/remember {TEXT}")
    rig = await start()
    assert f"{other.session.id} is open elsewhere" in await redact(rig, 2)
    await other.aclose()
    await redact(rig, 2)
    assert SECRET not in stored(home)


async def test_a_session_that_only_repeats_it_is_named_and_left_alone(start):
    other, unrelated = await start(), await start()
    await other.say(f"Try {SECRET}.", "Yes.")
    await unrelated.say("Hello.", "Hello.")
    before = other.session.log.path.read_bytes()
    rig = await start()
    await rig.do(f"/note {TEXT}")
    await rig.do(f"/permissions allow shell:login {SECRET}")
    said = await redact(rig, 2)
    assert other.session.id in said
    assert unrelated.session.id not in said
    assert "/permissions" in said
    assert other.session.log.path.read_bytes() == before
