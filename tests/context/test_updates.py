"""The words of each update, and how long it is sent."""

import pytest

from kamchatka_tui.context.content import ToolSpec
from kamchatka_tui.context.edits import Add, Compact, Fold, Rewind
from kamchatka_tui.context.events import Briefed, FileMove, Reminded, ToolsChanged
from kamchatka_tui.context.messages import Repair
from kamchatka_tui.context.updates import Lasts, Update
from tests.support.conversation import COMPACTOR, MODEL, reference

ONLY_FILES = Rewind(None, FileMove(source="new", target="old", paths=("a.py",)))


def told(chat):
    lines = (message.text for message in chat.request().messages if message.item is None)
    return [line[1:-1] for line in lines if line.startswith("⟦")]


def scattered(chat, count):
    """References #2, #4, #6 and so on."""
    return tuple(chat.reference() for _ in range(2 * count))[::2]


class TestBriefings:
    def test_each_later_one_tells_only_its_own_facts(self, chat):
        chat.assistant()
        chat.record(Briefed(facts={"mode": "Mode plan.", "window": "Small."}))
        chat.record(Briefed(facts={"mode": "Mode ask."}))
        assert told(chat) == ["From here on: Mode plan. Small.", "From here on: Mode ask."]
        assert chat.context.updates.facts == {"mode": "Mode ask.", "window": "Small."}

    def test_one_before_any_work_is_no_update(self, chat):
        chat.user()
        chat.record(Briefed(facts={"mode": "Mode plan."}))
        assert told(chat) == []


class TestPlace:
    def test_an_update_is_a_user_message_and_is_recorded_as_a_repair(self, chat):
        chat.record(Reminded(text="Full."))
        request = chat.request()
        assert [(one.role, one.text) for one in request.messages] == [("user", "⟦Full.⟧")]
        assert request.repairs == (Repair(None, "the model is told: Full."),)

    def test_a_turn_follows_only_the_updates_of_its_request(self, chat):
        chat.record(Reminded(text="Before."))
        chat.send()
        chat.record(Reminded(text="During."))
        chat.assistant()
        assert [one.text for one in chat.request().messages] == ["⟦Before.⟧", "Done.", "⟦During.⟧"]

    def test_a_summary_draws_no_update_back_to_its_place(self, chat):
        old, _ = chat.assistant(), chat.user()
        chat.record(Reminded(text="Full."))
        chat.fold(old)
        assert chat.request().messages[-1].text == "⟦Full.⟧"

    def test_placing_one_in_a_copy_leaves_the_original(self, chat):
        chat.record(Reminded(text="Full."))
        chat.context.after(chat.plan(Add(reference())))
        assert (chat.context.updates.before, told(chat)) == ({}, ["Full."])


class TestHowLongOneLasts:
    @pytest.mark.parametrize(
        ("fate", "sent"),
        [
            ({}, set(Lasts)),
            ({"folded": True}, set(Lasts)),
            ({"dropped": True}, {Lasts.ALWAYS, Lasts.UNTIL_FOLDED}),
            ({"dropped": True, "folded": True}, {Lasts.ALWAYS}),
        ],
    )
    def test_it_depends_on_the_item_that_follows(self, fate, sent):
        assert {lasts for lasts in Lasts if Update(5, "", lasts).is_sent(0, **fate)} == sent

    @pytest.mark.parametrize(("compacted", "sent"), [(4, True), (5, False), (6, False)])
    def test_a_reminder_must_be_newer_than_the_last_compaction(self, compacted, sent):
        assert Update(5, "", Lasts.UNTIL_COMPACTED).is_sent(compacted) is sent


class TestPins:
    def test_many_are_told_in_brief(self, chat):
        ids = scattered(chat, 7)
        chat.pin(*ids)
        chat.unpin(*ids)
        assert told(chat) == [
            "the user pinned #2, #4, #6, #8, #10, #12 and 1 more",
            "the user unpinned #2, #4, #6, #8, #10, #12 and 1 more",
        ]

    def test_restoring_what_was_not_pinned_is_no_news(self, chat):
        chat.drop(note := chat.reference())
        chat.restore(note)
        assert told(chat) == []

    def test_one_that_is_taken_back_at_once_leaves_the_other_news(self, chat):
        chat.pin(chat.reference())
        chat.pin(chat.tool_step()[1])
        chat.record(Reminded(text="Full."))
        chat.undo()
        assert told(chat) == ["the user pinned #2", "Full."]


class TestReversals:
    def test_the_undo_of_many_items_is_told_in_brief(self, chat):
        chat.drop(*scattered(chat, 5), by=MODEL)
        chat.undo()
        assert told(chat) == ["the user undid your drop of #2, #4, #6, #8 and 1 more"]

    def test_a_compaction_is_neither_the_users_nor_the_models(self, chat):
        chat.edit(Compact((chat.assistant(),)), by=COMPACTOR)
        chat.send()
        chat.undo()
        assert told(chat)[1:] == ["the user undid the compaction of #2"]

    def test_the_model_is_not_told_of_its_own_undo(self, chat):
        chat.drop(chat.reference(), by=MODEL)
        chat.undo(by=MODEL)
        assert told(chat) == []

    def test_a_redo_that_the_model_never_saw_undone_is_told_as_the_edit_itself(self, chat):
        chat.pin(chat.reference())
        chat.undo()
        chat.redo()
        assert told(chat) == ["the user pinned #2"]


class TestRewinds:
    def test_many_items_are_told_in_brief(self, chat):
        then = chat.snapshot()
        for _ in range(5):
            chat.user()
            chat.reference(note="carried")
        chat.rewind(then)
        assert told(chat) == [
            "the user rewound the conversation, which took out #2, #4, #6, #8 and 1 more"
        ]

    def test_one_that_only_reverses_edits_names_no_items(self, chat):
        note, then = chat.reference(), chat.snapshot()
        chat.elide(note, by=MODEL)
        chat.rewind(then)
        assert told(chat) == ["the user rewound the conversation"]

    def test_neither_one_of_files_alone_nor_its_undo_is_an_update(self, chat):
        chat.edit(ONLY_FILES)
        chat.send()
        chat.undo()
        assert told(chat) == []


class TestCompactions:
    def test_many_items_are_told_in_brief(self, chat):
        ids = scattered(chat, 11)
        chat.edit(Compact(ids[:7], Fold(ids[7:], "In short.")), by=COMPACTOR)
        assert told(chat) == [
            "to make room, the compactor elided #2, #4, #6, #8, #10, #12 and 1 more "
            "and folded #16, #18, #20 and 1 more into #24"
        ]

    def test_amend_is_named_where_the_model_has_it(self, chat):
        chat.record(ToolsChanged(tools=(ToolSpec(name="amend", description="", parameters={}),)))
        chat.edit(Compact((chat.reference(),)), by=COMPACTOR)
        assert told(chat) == ["to make room, the compactor elided #2; amend can restore them"]
