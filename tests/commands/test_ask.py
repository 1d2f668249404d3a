"""`/ask`, with items left out."""

import pytest

from kamchatka_tui.errors import KamchatkaError
from tests.support.server import Turn, call

NOTES = {2: "apple", 3: "banana", 4: "cherry pie", 5: "damson"}


@pytest.fixture
async def rig(start):
    rig = await start()
    for text in NOTES.values():
        await rig.do(f"/note {text}")
    await rig.do("/pin 3")
    await rig.say("Go.", "Done.")
    return rig


async def test_what_is_left_out_is_not_sent_and_is_shown_and_logged(rig):
    for options, ids, shown in [
        ("--without 2,3-4", (2, 3, 4), "#2-4"),
        ("--without #2, 5", (2, 5), "#2, #5"),
        ("#7 --without=3", (3,), "#3"),
        ("--without 3 #7 --without 5", (3, 5), "#3, #5"),
        ('--without text:"cherry pie"', (4,), "#4"),
        ("--without kind:note", (*NOTES,), "#2-5"),
    ]:
        rig.server.script += ["This."]
        assert await rig.do(f"/ask {options} Which one?") == f"without {shown}\n\nThis."
        assert {number for number, text in NOTES.items() if text not in rig.sent.text} == set(ids)
        assert ("Done." in rig.sent.text) == ("#7" not in options)
        assert (rig.session.events[-1].without, rig.session.events[-1].question) == (
            ids,
            "Which one?",
        )
    assert all(item.state.is_sent_whole for item in rig.context)


async def test_a_question_may_look_like_an_option(rig):
    for before, question in [
        ("", "-v means what?"),
        ("", "--without-ssl does what?"),
        ("", "What does --without 3 do?"),
        ("#7 ", "#3 is what?"),
    ]:
        rig.server.script += ["This."]
        assert await rig.do(f"/ask {before}{question}") == "This."
        assert rig.session.events[-1].question == question


async def test_a_wrong_line_says_what_to_do_and_sends_nothing(rig):
    for argument, error in [
        ("--without", "Say which items"),
        ("--without 3", "Give a question"),
        ("--without Why is that?", "--without takes items"),
        ("--without 99 Why?", "no item 99"),
        ("--without 90-99 Why?", "No item matches"),
        ("#3 --without 5 Why?", "As of #3 there is no #5"),
        ("--without 1-3 Why?", "system instruction"),
    ]:
        with pytest.raises(KamchatkaError, match=error):
            await rig.do(f"/ask {argument}")
    assert len(rig.server.requests) == 1


async def test_without_stale_knows_of_a_file_that_has_just_changed(start, project):
    (project / "a.txt").write_text("Old words.")
    rig = await start(Turn(calls=[call("read", path="a.txt")]), "Read.", "I cannot say.")
    await rig.say()
    (project / "a.txt").write_text("New words.")
    await rig.do("/ask --without stale What does it say?")
    assert "Old words." not in rig.sent.text
