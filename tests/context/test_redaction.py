"""Taking an item's text out of every event that holds it."""

import pytest

from kamchatka_tui.context.content import Reasoning, Text
from kamchatka_tui.context.context import replay
from kamchatka_tui.context.edits import Add
from kamchatka_tui.context.events import Action, Answered, Noticed, Paused, Probed
from kamchatka_tui.context.items import ChangedFile, ChangedFiles, FileChange
from kamchatka_tui.context.redaction import redacted
from kamchatka_tui.errors import RefusedError
from tests.support.conversation import DROPPED, MODEL, SYSTEM, USER, reference, tool_call

SECRET = "hunter2 is the password of the staging database"
TOMBSTONE = "[redacted]"


def redact(chat, number):
    """Redacts an item, checks that the secret has left the log, and gives the item."""
    assert any("hunter2" in event.model_dump_json() for event in chat.events)
    chat.events = redacted(chat.events, chat[number])
    chat.context = replay(chat.events)
    assert not [event for event in chat.events if "hunter2" in event.model_dump_json()]
    return chat[number]


class TestTheItem:
    def test_it_becomes_a_tombstone_that_the_user_dropped(self, chat):
        item = redact(chat, chat.user(SECRET))
        assert (item.text, item.state, item.status.held_by) == (TOMBSTONE, DROPPED, USER)

    def test_one_more_event_says_so(self, chat):
        redact(chat, chat.user(SECRET))
        last = chat.events[-1]
        assert (last.seq, last.by, last.action, last.ids) == (3, USER, Action.REDACT, (2,))

    def test_every_version_goes(self, chat):
        message = chat.user(SECRET)
        chat.revise(message, f"{SECRET}!")
        chat.elide(message)
        item = redact(chat, message)
        assert ([v.content[0].text for v in item.versions], item.version) == ([TOMBSTONE] * 2, 2)

    def test_it_goes_from_the_edit_that_added_it(self, chat):
        chat.edit(Add(reference(SECRET)))
        assert redact(chat, 2).text == TOMBSTONE

    def test_a_turn_keeps_only_the_bare_calls_that_its_results_answer(self, chat):
        call = tool_call(command=SECRET, seal={"signature": "hunter2"})
        turn = chat.assistant(Reasoning(text=SECRET), SECRET, call)
        chat.result(turn)
        assert redact(chat, turn).content == (Text(text=TOMBSTONE), tool_call())

    def test_a_result_loses_its_summary_its_diff_and_its_whole_output(self, chat):
        change = FileChange(path="a.py", diff=SECRET, digest="d")
        _, result = chat.tool_step(summary=SECRET, change=change, payload="3.txt")
        entry = redact(chat, result).entry
        assert (entry.result.summary, entry.payload) == ("", None)
        assert entry.result.change == FileChange(path="a.py", diff="", digest="d")

    def test_a_result_loses_the_names_of_the_files_that_changed(self, chat):
        files = ChangedFiles(count=1, first=(ChangedFile(path="hunter2", how="added"),))
        assert redact(chat, chat.tool_step(files=files)[1]).entry.result.files is None

    def test_the_system_item_is_refused(self, chat):
        with pytest.raises(RefusedError, match="You can revise it"):
            redacted(chat.events, chat[SYSTEM])


class TestTheRestOfTheLog:
    def test_the_reason_for_an_edit_of_the_item_goes(self, chat):
        note = chat.reference(SECRET)
        chat.drop(note, by=MODEL, reason="It shows hunter2.")
        redact(chat, note)
        assert chat.events[-2].reason == ""

    def test_a_probe_that_saw_the_item_loses_its_question_and_answer(self, chat):
        message = chat.user(SECRET)
        chat.record(Probed(purpose="ask", by=USER, as_of=2, question="Well?", answer="hunter2"))
        redact(chat, message)
        assert (chat.events[-2].question, chat.events[-2].answer) == ("", TOMBSTONE)

    def test_an_earlier_probe_loses_what_quotes_the_item(self, chat):
        chat.record(Probed(purpose="ask", by=USER, as_of=1, question=SECRET, answer="hunter2"))
        assert redact(chat, chat.user(SECRET)).redacted

    def test_the_reason_for_another_edit_goes_if_it_quotes_the_item(self, chat):
        message = chat.user(SECRET)
        chat.drop(chat.reference(), reason="It mentions hunter2.")
        redact(chat, message)
        assert chat.events[-2].reason == TOMBSTONE

    def test_a_notice_that_quotes_the_item_loses_the_quotation(self, chat):
        message = chat.user(SECRET)
        chat.record(Noticed(level="info", text=f"The largest is #2: {SECRET[:30]}…"))
        redact(chat, message)
        assert TOMBSTONE in chat.events[-2].text

    def test_a_pause_at_the_item_loses_the_selectors_that_matched_it(self, chat):
        number = chat.user(SECRET)
        chat.record(Paused(reason="breakpoint", ids=(number,), selectors=("text:hunter2",)))
        chat.record(Paused(reason="breakpoint", ids=(1,), selectors=("tokens>5",)))
        redact(chat, number)
        assert [event.selectors for event in chat.events[-3:-1]] == [(TOMBSTONE,), ("tokens>5",)]

    def test_what_has_nothing_to_do_with_the_item_stays(self, chat):
        message, other = chat.user(SECRET), chat.reference()
        chat.revise(other, reason="wrong")
        chat.record(Probed(purpose="ask", by=USER, as_of=1, question="Well?", answer="Yes."))
        chat.record(Noticed(level="info", text="Hello."))
        before = chat.events[2:]
        redact(chat, message)
        assert chat.events[2:-1] == before

    def test_a_summary_that_stands_for_the_item_stays(self, chat):
        note = chat.reference(SECRET)
        summary = chat.fold(note, summary="A password.").added.id
        redact(chat, note)
        assert chat[summary].text == "A password."


class TestAnswers:
    @pytest.fixture
    def step(self, chat):
        turn = chat.assistant(SECRET, tool_call(call_id="a"), tool_call(call_id="b"))
        return turn, chat.result(turn, call=0), chat.result(turn, call=1)

    def answer_after(self, chat, number, **fields):
        """An answer to the first call of #2, once an item is redacted."""
        usual = {
            "question": "Run it?",
            "subject": "ls",
            "message": "Not now.",
            "turn": 2,
            "call": 0,
        }
        chat.record(Answered(answer="no", **usual | fields))
        return redacted(chat.events, chat[number])[-2]

    @pytest.mark.parametrize("field", ["question", "subject", "option", "message"])
    def test_any_part_that_quotes_the_item_goes(self, chat, field):
        answer = self.answer_after(chat, chat.user(SECRET), turn=None, **{field: SECRET})
        assert getattr(answer, field) == TOMBSTONE

    def test_a_granted_rule_that_quotes_the_item_goes(self, chat):
        answer = self.answer_after(chat, chat.user(SECRET), rules=("read", "shell(echo hunter2)"))
        assert answer.rules == ("read", TOMBSTONE)

    def test_the_subject_goes_with_the_turn_that_made_the_call(self, chat, step):
        answer = self.answer_after(chat, step[0])
        assert (answer.subject, answer.message) == (TOMBSTONE, "Not now.")

    def test_the_reason_for_a_no_goes_with_the_calls_result(self, chat, step):
        answer = self.answer_after(chat, step[1])
        assert (answer.subject, answer.message) == ("ls", TOMBSTONE)

    def test_nothing_goes_with_another_calls_result(self, chat, step):
        assert self.answer_after(chat, step[2]) == chat.events[-1]
