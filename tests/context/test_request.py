"""How a context becomes a request: its order, its fixed lines and its signed reasoning."""

import gc
import random
import weakref
from contextlib import suppress
from dataclasses import replace

import pytest

from kamchatka_tui.context.content import Reasoning, Text, ToolSpec, is_sealed
from kamchatka_tui.context.context import Context, replay
from kamchatka_tui.context.events import Briefed, SealsRefused, ToolsChanged
from kamchatka_tui.context.items import CallRef, FinishReason
from kamchatka_tui.context.messages import Repair
from kamchatka_tui.context.request import build_request
from kamchatka_tui.context.tokens import estimating_counter
from kamchatka_tui.errors import EditError
from tests.support.conversation import MODEL, SYSTEM, TARGET, Conversation, tool_call

SIGNED = Reasoning(text="Hm.", seal={"signature": "abc"})
TOOLS = ToolsChanged(tools=(ToolSpec(name="read", description="Reads.", parameters={}),))
BINDING = replace(TARGET, binds_prefix=True)


def said(request):
    return [(message.role, message.text) for message in request.messages]


class TestOrder:
    def test_the_system_item_stands_apart_from_the_messages(self, chat):
        system = chat.request().system
        assert (system.role, system.text, system.item) == ("system", "Be brief.", SYSTEM)

    def test_each_item_is_one_message_in_order(self, chat):
        numbers = [chat.user(), *chat.tool_step(), chat.assistant(), chat.reference(), chat.user()]
        request = chat.request()
        assert ([message.item for message in request.messages], request.repairs) == (numbers, ())

    def test_the_tools_go_with_it(self, chat):
        chat.record(TOOLS)
        assert chat.request().tools == TOOLS.tools

    def test_a_tool_that_the_endpoint_refused_does_not(self, chat):
        chat.record(TOOLS)
        assert chat.request(replace(TARGET, refused_tools=frozenset({"read"}))).tools == ()

    def test_a_blank_system_item_is_left_out(self, chat):
        chat.revise(SYSTEM, " ")
        chat.user()
        request = chat.request()
        assert request.system.content == ()
        assert request.repairs == (Repair(SYSTEM, "left out: it is blank"),)


class TestFixedLines:
    def test_an_empty_context_still_makes_a_request(self):
        assert said(build_request(Context(), TARGET)) == [("user", "Continue.")]

    def test_a_user_line_stands_before_between_and_after_turns(self, chat):
        chat.assistant("One.")
        chat.assistant("Two.")
        texts = [text for _, text in said(chat.request())]
        assert texts == ["Continue.", "One.", "Continue.", "Two.", "Continue."]

    def test_a_user_line_is_recorded_as_a_repair(self, chat):
        repair = Repair(None, "a fixed user line stands where one is missing")
        assert chat.request().repairs == (repair,)

    def test_a_turn_that_is_left_out_needs_no_user_line(self, chat):
        chat.drop(chat.assistant())
        chat.user("Hello.")
        assert said(chat.request()) == [("user", "Hello.")]

    @pytest.mark.parametrize(
        ("allowed", "roles"), [(True, ["tool", "user"]), (False, ["tool", "assistant", "user"])]
    )
    def test_an_assistant_line_parts_a_result_from_a_user_message_where_it_must(
        self, chat, allowed, roles
    ):
        chat.user()
        chat.tool_step()
        chat.user()
        request = chat.request(replace(TARGET, user_after_result=allowed))
        assert [role for role, _ in said(request)] == ["user", "assistant", *roles]
        repair = Repair(None, "a fixed assistant line follows a tool result")
        assert request.repairs == (() if allowed else (repair,))


class TestSignedReasoning:
    @pytest.fixture(autouse=True)
    def question(self, chat):
        return chat.user()

    def why_withheld(self, chat, turn, target=TARGET):
        request = chat.request(target)
        [message] = (m for m in request.messages if (m.item, m.role) == (turn, "assistant"))
        assert not any(map(is_sealed, message.content))
        assert turn not in request.signed_turns
        return request.withheld[turn]

    def test_it_goes_back_to_its_issuer_untouched(self, chat):
        turn = chat.assistant(SIGNED, "Looking.", tool_call(seal={"signature": "def"}))
        result = chat.result(turn)
        request = chat.request()
        assert request.messages[1].content == chat[turn].content
        assert (request.messages[2].item, request.signed_turns) == (result, (turn,))

    def test_a_turn_without_any_is_neither_replayed_nor_withheld(self, chat):
        chat.assistant()
        assert (chat.request().signed_turns, chat.request().withheld) == ((), {})

    def test_it_is_withheld_from_another_provider(self, chat):
        turn = chat.assistant(SIGNED, "Done.", issuer="other")
        assert self.why_withheld(chat, turn) == "another provider signed it"

    def test_a_seal_on_a_call_is_withheld_like_any_other(self, chat):
        turn = chat.assistant(tool_call(seal={"signature": "def"}), issuer="other")
        assert self.why_withheld(chat, turn) == "another provider signed it"

    def test_withholding_it_is_recorded_as_a_repair(self, chat):
        turn = chat.assistant(SIGNED, "Done.", issuer="other")
        why = "its signed reasoning is withheld: another provider signed it"
        assert Repair(turn, why) in chat.request().repairs

    def test_it_is_withheld_from_a_request_that_carries_none(self, chat):
        turn, probe = chat.assistant(SIGNED, "Done."), replace(TARGET, resends_seals=False)
        assert self.why_withheld(chat, turn, probe) == "this request carries none"

    def test_it_is_withheld_once_refused(self, chat):
        turn = chat.assistant(SIGNED, "Done.")
        chat.record(SealsRefused(ids=(turn,)))
        assert self.why_withheld(chat, turn) == "the provider refused it"

    @pytest.mark.parametrize("finish", [FinishReason.CUT_OFF, FinishReason.INTERRUPTED])
    def test_it_is_withheld_if_the_turn_did_not_finish(self, chat, finish):
        turn = chat.assistant(SIGNED, "Do", finish=finish)
        assert self.why_withheld(chat, turn) == "the turn did not finish"

    @pytest.mark.parametrize("edit", [Conversation.revise, Conversation.elide])
    def test_it_is_withheld_if_the_turn_was_edited(self, chat, edit):
        turn = chat.assistant(SIGNED, "Done.")
        edit(chat, turn)
        assert self.why_withheld(chat, turn) == "the turn was changed"

    def test_it_is_withheld_if_the_turn_lost_a_call(self, chat):
        turn = chat.assistant(SIGNED, Text(text="Looking.", seal={"id": "1"}), tool_call())
        chat.drop(chat.result(turn))
        assert self.why_withheld(chat, turn) == "the turn was changed"

    def test_it_goes_back_again_when_the_edit_is_undone(self, chat):
        turn = chat.assistant(SIGNED, "Done.")
        chat.revise(turn)
        chat.undo()
        assert chat.request().signed_turns == (turn,)

    def test_an_earlier_edit_does_not_matter_to_most_endpoints(self, chat, question):
        turn = chat.assistant(SIGNED, "Done.", prefix=chat.request(BINDING).prefix_hash)
        chat.revise(question)
        assert chat.request().signed_turns == (turn,)

    def test_where_it_is_bound_it_goes_back_while_all_before_it_stands(self, chat):
        turn = chat.assistant(SIGNED, "Done.", prefix=chat.request(BINDING).prefix_hash)
        chat.revise(chat.user())
        assert chat.request(BINDING).signed_turns == (turn,)

    @pytest.mark.parametrize(
        "change",
        [lambda c: c.revise(2), lambda c: c.revise(SYSTEM), lambda c: c.record(TOOLS)],
        ids=["message", "system", "tools"],
    )
    def test_where_it_is_bound_any_earlier_change_withholds_it(self, chat, change):
        turn = chat.assistant(SIGNED, "Done.", prefix=chat.request(BINDING).prefix_hash)
        change(chat)
        assert self.why_withheld(chat, turn, BINDING) == "something before it was changed"

    def test_the_prefix_is_hashed_only_where_it_binds(self, chat):
        assert (chat.request().prefix_hash, len(chat.request(BINDING).prefix_hash)) == ("", 32)


class TestWhatTwoRequestsShare:
    def test_with_no_edit_each_request_begins_with_the_last(self, chat):
        chat.assistant()
        before = chat.request()
        chat.tool_step()
        assert chat.request().shared_with(before) == len(before.messages)

    def test_they_part_at_the_first_changed_message(self, chat):
        _, second, _ = chat.user(), chat.user(), chat.user()
        before = chat.request()
        chat.revise(second)
        assert chat.request().shared_with(before) == 1

    def test_the_models_own_pin_changes_nothing_that_is_sent(self, chat):
        note, before = chat.reference(), chat.request()
        chat.pin(note, by=MODEL)
        assert chat.request().shared_with(before) == 1

    @pytest.mark.parametrize(
        "change", [lambda c: c.revise(SYSTEM), lambda c: c.record(TOOLS)], ids=["system", "tools"]
    )
    def test_they_share_nothing_once_the_opening_changes(self, chat, change):
        before = chat.request()
        change(chat)
        assert chat.request().shared_with(before) is None


def test_no_cache_outlives_the_items_that_it_was_made_from():
    counter, chat = estimating_counter(), Conversation()
    chat.reference()
    chat.tool_step()
    request = chat.request()
    assert all(map(counter.item, chat.context))
    assert all(map(counter.message, request.messages))
    made = [item.entry for item in chat.context] + [m for m in request.messages if m.item]
    alive = [weakref.ref(one) for one in made]
    del chat, request, made
    gc.collect()
    assert [ref() for ref in alive if ref()] == []


def test_a_request_is_built_once_for_a_context_and_its_snapshots_until_one_changes(chat):
    first = chat.user("One.")
    earlier = chat.context.snapshot()
    request = build_request(earlier, TARGET)
    assert chat.request() is request
    assert chat.request(BINDING) is not request
    chat.revise(first, "Two.")
    assert "Two." in chat.request().messages[0].text
    assert build_request(earlier, TARGET) is request
    assert "Two." in build_request(earlier.supposing([chat[first]]), TARGET).messages[0].text


def take_a_random_step(chat, chance):
    turns = [item for item in chat.context if item.calls]
    waiting = [CallRef(turn.id, index) for turn in turns[-3:] for index in range(len(turn.calls))]
    waiting = [ref for ref in waiting if not chat.context.result_of(ref)]
    some = chance.choice(chat.context.order)

    def answer():
        for ref in chance.sample(waiting, min(len(waiting), 1)):
            chat.result(ref.turn, call=ref.call)

    def ask():
        prefix = chat.request(BINDING).prefix_hash
        chat.send()
        chat.assistant(SIGNED, tool_call(command="ls"), tool_call(command="pwd"), prefix=prefix)

    others = [
        chat.undo,
        lambda: chat.record(TOOLS),
        lambda: chat.record(Briefed(facts={"mode": f"Mode {some}."})),
        lambda: chance.choice([chat.pin, chat.drop, chat.elide, chat.revise, chat.fold])(some),
    ]
    with suppress(EditError):
        chance.choice([ask, answer, answer, chat.user, chance.choice(others)])()


@pytest.mark.parametrize("seed", range(10))
def test_a_request_is_the_same_whatever_was_built_before_it(chat, seed):
    def check(context):
        afresh = replay(chat.events[: context.seq])
        assert repr(build_request(context, BINDING)) == repr(build_request(afresh, BINDING))

    chance, copies = random.Random(seed), []
    for _ in range(60):
        take_a_random_step(chat, chance)
        if chance.random() < 0.7:
            check(chat.context)
        copies.append(chat.snapshot())
    for copy in copies[::5]:
        check(copy)


def test_a_context_that_has_only_grown_is_not_gone_through_again(chat):
    first, _ = chat.tool_step()
    chat.tool_step()
    chat.request()
    chat[first].memo.clear()
    chat.tool_step()
    chat.request()
    assert not chat[first].memo
