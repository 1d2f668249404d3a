"""What a log's events add up to."""

import pytest

from kamchatka_tui.context.content import ToolSpec
from kamchatka_tui.context.context import replay
from kamchatka_tui.context.edits import Add, Revert, Rewind, SetState, Undo
from kamchatka_tui.context.events import (
    Action,
    Added,
    Change,
    Edited,
    FileMove,
    FilesChecked,
    Noticed,
    SealsRefused,
    ToolsChanged,
)
from kamchatka_tui.context.items import CallRef, FileChange
from kamchatka_tui.errors import EditError
from tests.support.conversation import (
    ACTIVE,
    COMPACTOR,
    DROPPED,
    ELIDED,
    MODEL,
    PROGRAM,
    SYSTEM,
    USER,
    reference,
    tool_call,
)

TWO_CALLS = tool_call("read", call_id="a"), tool_call("shell", call_id="b")


class TestReplay:
    def test_no_events_make_an_empty_context(self):
        context = replay([])
        assert (len(context), context.seq, context.revision, context.tools) == (0, 0, 0, ())
        assert (context.last_user_message, context.run_began) == (None, 0)

    def test_any_prefix_of_a_log_gives_the_context_of_that_moment(self, chat):
        note = chat.reference()
        chat.elide(note)
        chat.drop(note)
        assert [replay(chat.events[:n])[note].state for n in (2, 3, 4)] == [ACTIVE, ELIDED, DROPPED]

    def test_trying_an_event_leaves_the_context_as_it_was(self, chat):
        note = chat.reference()
        tried = chat.context.after(chat.plan(SetState(Action.DROP, (note,))))
        assert (tried[note].state, chat[note].state) == (DROPPED, ACTIVE)

    def test_trying_an_undo_leaves_the_stacks_as_they_were(self, chat):
        edit = chat.drop(chat.reference())
        chat.context.after(chat.plan(Undo()))
        assert chat.undo().reverses == edit.seq

    def test_a_copy_remembers_what_the_model_may_undo(self, chat):
        edit = chat.drop(chat.reference(), by=MODEL)
        assert [step.event for step in chat.snapshot().history.by_model] == [edit]

    def test_the_revision_moves_only_when_an_item_or_the_tools_change(self, chat):
        chat.user()
        chat.record(Noticed(level="info", text="Hello."))
        assert (chat.context.revision, chat.context.seq) == (2, 3)

    def test_the_tools_are_those_last_logged(self, chat):
        tools = (ToolSpec(name="read", description="Reads.", parameters={}),)
        chat.record(ToolsChanged(tools=tools))
        assert chat.context.tools == tools

    def test_an_item_out_of_sequence_does_not_fit(self, chat):
        with pytest.raises(EditError, match="Item 7 is out of sequence: 2 comes next"):
            chat.record(Added(by=USER, item=reference(id=7)))

    @pytest.mark.parametrize("call", [-1, 2])
    def test_a_result_of_a_call_that_was_not_made_does_not_fit(self, chat, call):
        with pytest.raises(EditError, match="a call that #2 did not make"):
            chat.result(chat.assistant(*TWO_CALLS), call=call)

    @pytest.mark.parametrize("version", [0, 2])
    def test_a_change_to_a_version_that_never_was_does_not_fit(self, chat, version):
        change = Change(id=SYSTEM, to=chat[SYSTEM].status.model_copy(update={"version": version}))
        with pytest.raises(EditError, match=f"has no version {version}"):
            chat.record(Edited(by=USER, action=Action.REVISE, changes=(change,)))


class TestOrder:
    def test_items_stand_in_the_order_they_came(self, chat):
        chat.user()
        chat.assistant()
        assert [item.id for item in chat.context] == [1, 2, 3]
        assert [item.id for item in reversed(chat.context)] == [3, 2, 1]

    def test_results_follow_their_turn_in_call_order_whenever_they_come(self, chat):
        turn, note = chat.assistant(*TWO_CALLS), chat.reference()
        second, first = chat.result(turn, call=1), chat.result(turn, call=0)
        assert chat.context.order == [SYSTEM, turn, first, second, note]
        assert chat.context.results(chat[turn]) == (chat[first], chat[second])

    def test_a_summary_stands_where_its_first_source_stood(self, chat):
        before, first, second = chat.user(), chat.reference(), chat.reference()
        summary = chat.fold(first, second).added.id
        assert chat.context.order == [SYSTEM, before, summary, first, second]

    def test_the_first_source_is_found_by_place_and_not_by_number(self, chat):
        first, second = chat.reference(), chat.reference()
        inner = chat.fold(first).added.id
        outer = chat.fold(second, inner).added.id
        assert chat.context.order == [SYSTEM, outer, inner, first, second]

    def test_a_summary_never_comes_between_a_turn_and_its_results(self, chat):
        turn = chat.assistant(*TWO_CALLS)
        first, second, later = chat.result(turn), chat.result(turn, call=1), chat.user()
        summary = chat.fold(first).added.id
        assert chat.context.order == [SYSTEM, turn, first, second, summary, later]

    def test_positions_follow_an_insertion(self, chat):
        chat.fold(chat.reference(), chat.reference())
        assert [chat.context.position(number) for number in (1, 4, 2, 3)] == [0, 1, 2, 3]


class TestPartners:
    def test_a_turn_and_its_result_are_partners(self, chat):
        turn, result = map(chat.context.__getitem__, chat.tool_step())
        assert (chat.context.partners(turn), chat.context.partners(result)) == ((result,), (turn,))

    def test_a_result_knows_its_call(self, chat):
        result = chat.result(chat.assistant(*TWO_CALLS), call=1)
        assert chat.context.call_of(chat[result]) == TWO_CALLS[1]

    def test_a_message_has_no_partner(self, chat):
        message = chat[chat.user()]
        assert (chat.context.partners(message), chat.context.call_of(message)) == ((), None)

    @pytest.mark.parametrize(("edit", "state"), [(Action.DROP, DROPPED), (Action.ELIDE, ACTIVE)])
    def test_a_result_counts_as_dropped_only_when_its_turn_is(self, chat, edit, state):
        turn, result = chat.tool_step()
        chat.edit(SetState(edit, (turn,)))
        assert chat.context.effective_state(chat[result]) is state


class TestWhatAnItemRemembers:
    def test_who_added_it_and_when(self, chat):
        note = chat[chat.reference()]
        assert (note.by, note.status.held_by, note.added_seq, note.reason) == (
            PROGRAM,
            PROGRAM,
            2,
            "",
        )

    def test_why_it_was_added(self, chat):
        chat.edit(Add(reference()), by=MODEL, reason="for later")
        assert chat[2].reason == chat[2].versions[0].reason == "for later"

    def test_who_last_changed_it_and_why(self, chat):
        note = chat.reference()
        chat.drop(note, by=MODEL, reason="noise")
        assert (chat[note].by, chat[note].reason) == (MODEL, "noise")

    def test_who_wrote_each_version_when_and_why(self, chat):
        note = chat.reference()
        edit = chat.revise(note, by=MODEL, reason="wrong")
        written = [(version.by, version.at, version.reason) for version in chat[note].versions]
        assert written == [(PROGRAM, chat.events[1].at, ""), (MODEL, edit.at, "wrong")]

    def test_the_last_edit_that_was_not_the_models(self, chat):
        note = chat.reference()
        edit = chat.elide(note, by=COMPACTOR)
        chat.restore(note, by=MODEL)
        assert chat[note].edited_seq == edit.seq

    def test_that_its_signed_reasoning_was_refused(self, chat):
        turn = chat.assistant()
        chat.record(SealsRefused(ids=(turn,)))
        assert chat[turn].seal_refused

    def test_that_it_was_redacted_whatever_is_done_to_it_later(self, chat):
        note = chat.reference()
        change = Change(id=note, to=chat[note].status)
        chat.record(Edited(by=USER, action=Action.REDACT, changes=(change,)))
        chat.pin(note)
        assert chat[note].redacted


class TestWithdrawnVersions:
    def test_the_users_revision_withdraws_every_other_version(self, chat):
        note = chat.reference()
        chat.revise(note, "Second.", by=MODEL)
        chat.revise(note, "Third.")
        assert chat[note].withdrawn == {1, 2}

    def test_going_back_withdraws_the_later_version_instead(self, chat):
        note = chat.reference()
        chat.revise(note)
        chat.edit(Revert(note, 1))
        assert chat[note].withdrawn == {2}

    def test_the_models_revision_withdraws_nothing(self, chat):
        note = chat.reference()
        chat.revise(note, by=MODEL)
        assert chat[note].withdrawn == set()

    def test_a_change_of_state_withdraws_nothing(self, chat):
        note = chat.reference()
        chat.revise(note, by=MODEL)
        chat.pin(note)
        assert chat[note].withdrawn == set()


class TestFiles:
    def test_the_reads_of_a_file_are_listed_oldest_first(self, chat):
        first, other, second = chat.read("a.py"), chat.read("b.py"), chat.read("a.py")
        assert chat.context.reads == {"a.py": (first, second), "b.py": (other,)}

    def test_a_read_gives_the_files_digest(self, chat):
        chat.read("a.py", digest="read")
        assert chat.context.digests == {"a.py": "read"}

    def test_a_write_replaces_the_files_digest(self, chat):
        chat.read("a.py", digest="read")
        chat.tool_step(change=FileChange(path="a.py", diff="", digest="written"))
        assert chat.context.digests == {"a.py": "written"}

    def test_a_file_that_changes_back_matches_its_read_again(self, chat):
        read = chat.read()
        chat.record(FilesChecked(changed=(read,)))
        chat.record(FilesChecked(unchanged=(read,)))
        assert chat[read].changed_on_disk is False


class TestTheCurrentTurn:
    def test_the_first_begins_with_the_log(self, chat):
        chat.user()
        assert chat.context.run_began == 0

    def test_it_begins_after_the_models_last_work(self, chat):
        _, result = chat.tool_step()
        chat.reference()
        chat.user()
        chat.user()
        assert chat.context.run_began == chat[result].added_seq

    def test_the_latest_user_message_is_known(self, chat):
        chat.user()
        latest = chat.user()
        chat.assistant()
        assert chat.context.last_user_message == latest


class TestTheResultOfACall:
    def test_there_is_none_before_the_turn_has_any(self, chat):
        assert chat.context.result_of(CallRef(chat.assistant(*TWO_CALLS), 0)) is None

    def test_another_calls_result_is_not_it(self, chat):
        turn = chat.assistant(*TWO_CALLS)
        chat.result(turn, call=1)
        assert chat.context.result_of(CallRef(turn, 0)) is None


class TestDigestsAfterARewind:
    def write(self, chat, digest):
        chat.tool_step(change=FileChange(path="a.py", diff="", digest=digest))

    def test_a_file_is_known_as_the_last_read_that_is_left_shows_it(self, chat):
        chat.read(digest="read")
        then = chat.snapshot()
        self.write(chat, "written")
        chat.rewind(then)
        assert chat.context.digests == {"a.py": "read"}

    def test_a_file_that_only_later_items_showed_is_not_known(self, chat):
        chat.drop(chat.read("b.py", digest="other"))
        then = chat.snapshot()
        chat.read("a.py")
        chat.rewind(then)
        assert chat.context.digests == {"b.py": "other"}

    def test_undoing_the_rewind_brings_the_later_digest_back(self, chat):
        then = chat.snapshot()
        self.write(chat, "written")
        chat.rewind(then)
        chat.undo()
        assert chat.context.digests == {"a.py": "written"}

    def test_a_file_that_was_moved_back_is_not_known_by_a_dropped_read(self, chat):
        chat.drop(chat.read())
        chat.edit(Rewind(None, FileMove(source="new", target="old", paths=("a.py",))))
        assert chat.context.digests == {}


def test_an_earlier_context_shares_only_the_items_that_are_still_the_same(chat):
    turn, result = chat.tool_step()
    message = chat.user()
    then = replay(chat.events)
    chat.revise(message)
    then.share_items(chat.context)
    assert then.results(then[turn])[0] is then[result] is chat[result]
    assert then[message].version == 1
