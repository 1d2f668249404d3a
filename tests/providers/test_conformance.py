"""What must hold in every dialect, against a scripted server that keeps each vendor's rules."""

import asyncio
import threading
from dataclasses import replace

import pytest

from kamchatka_tui.context.content import (
    Call,
    Image,
    Reasoning,
    Text,
    calls_of,
    plain,
    reasoning_of,
    words_of,
)
from kamchatka_tui.context.events import ToolsChanged
from kamchatka_tui.context.items import FinishReason, Kind, State, TurnInfo
from kamchatka_tui.context.request import build_request
from kamchatka_tui.errors import ProviderError, SignatureError, WindowError
from kamchatka_tui.providers.reply import Delta, Reply
from tests.support.rig import until
from tests.support.server import APIS, ToolCall, Turn, call

LS, PWD = call("shell", command="ls"), call("shell", command="pwd")
WORK = Turn("Looking.", reasoning="List them first.", calls=[LS, PWD])
PICTURE = Image(media_type="image/png", data="aGVsbG8=")
SIGNING = ["responses", "anthropic", "gemini", "openrouter"]


@pytest.fixture(params=SIGNING)
def signer(request, talk):
    talk.server.flavour = "openrouter"
    talk.use(request.param)
    return request.param


def signed(talk):
    return [m.signed for m in talk.sent.messages if m.role == "assistant"]


async def test_blocks_arrive_in_order_and_are_told_as_they_come(talk, api):
    talk.use(api)
    reply = await talk.ask(WORK)

    assert [type(block) for block in reply.content] == [Reasoning, Text, Call, Call]
    assert (reasoning_of(reply.content), words_of(reply.content)) == (
        "List them first.",
        "Looking.",
    )
    assert [c.parsed() for c in calls_of(reply.content)] == [LS.args, PWD.args]
    assert reply.finish is FinishReason.COMPLETE
    assert reply.thought_seconds > 0
    assert talk.heard == [
        Delta("reasoning", "List the"),
        Delta("reasoning", "m first."),
        Delta("text", "Looking."),
        Delta("call", "shell"),
        Delta("call", "shell"),
    ]


async def test_the_history_reaches_the_server_whole(talk, api):
    talk.use(api)
    first = await talk.ask(WORK)
    talk.answer()
    talk.say("And then?")
    preview = talk.body
    await talk.ask("Done.")

    sent = talk.sent
    assert sent.body == preview
    assert (sent.model, sent.system, sent.tool_names) == ("scripted", "Be brief.", ["shell"])
    assert [(m.role, m.text.split("⟧\n", 1)[-1]) for m in sent.messages] == [
        ("user", "The longest file is app.py.\n⟦end of #2⟧\n\nWhich file is longest?"),
        ("assistant", "Looking."),
        ("tool", "[#5] output 0"),
        ("tool", "[#6] output 1"),
        ("user", "And then?"),
    ]
    ids = [c.id for c in calls_of(first.content)]
    assert [c.id for c in sent.messages[1].calls] == [m.call_id for m in sent.messages[2:4]] == ids


async def test_a_blank_system_text_and_no_tools_are_left_out(talk, api):
    talk.use(api)
    talk.edit(1, content=plain(" "))
    talk.events.append(ToolsChanged(seq=99, tools=()))
    await talk.ask("Hello.")

    assert not talk.sent.body.keys() & {"system", "instructions", "systemInstruction", "tools"}
    assert "system" not in str(talk.sent.body)


async def test_usage_counts_the_whole_input_and_output(talk, api):
    talk.use(api)
    await talk.ask("One.")
    talk.say("More.")
    usage = (await talk.ask(Turn("x" * 40, reasoning="y" * 80))).usage

    first, second = talk.server.requests
    assert (usage.input, usage.cached) == (second.tokens, first.tokens)
    assert (usage.output, usage.reasoning) == (30, 20)


async def test_usage_that_is_not_reported_is_unknown(talk, api):
    talk.use(api)
    reply = await talk.ask(Turn("Hello.", usage=False))
    assert (reply.usage, reply.cost, reply.thought_seconds) == (None, None, None)


@pytest.mark.parametrize(
    ("told", "finish"), [("length", FinishReason.LENGTH), ("refusal", FinishReason.REFUSED)]
)
async def test_the_reason_for_an_early_end_is_kept(talk, api, told, finish):
    talk.use(api)
    assert (await talk.ask(Turn("Part", finish=told))).finish is finish


async def test_hidden_reasoning_is_a_blank_block_that_can_be_sent_back(talk, api):
    talk.use(api)
    reply = await talk.ask(Turn("Hello.", hidden_reasoning=True))
    assert [(type(b), b.text) for b in reply.content] == [(Reasoning, ""), (Text, "Hello.")]

    await talk.ask("Again.")
    assert signed(talk) == [api != "chat"]


async def test_pictures_reach_the_model_from_the_user_and_from_a_tool(talk, api):
    talk.use(api)
    talk.say("Look.", PICTURE)
    await talk.ask(Turn(calls=[LS, PWD]))
    talk.answer(PICTURE)
    await talk.ask("Seen.")

    holders = [m.role for m in talk.sent.messages for data in m.images if data == PICTURE.data]
    assert holders == ["user", *["user" if api == "chat" else "tool"] * 2]


async def test_a_call_with_no_result_is_answered_as_interrupted(talk, api):
    talk.use(api)
    await talk.ask(WORK)
    talk.say("Never mind.")
    await talk.ask("Right.")

    results = [m.text for m in talk.sent.messages if m.role == "tool"]
    assert ["interrupted" in text for text in results] == [True, True]


@pytest.mark.parametrize(
    ("stage", "kept", "resent"),
    [("start", [], []), ("reasoning", ["Hmm."], []), ("text", ["Hmm.", "Half"], ["Half"])],
)
async def test_stopping_keeps_what_came_and_sends_no_hollow_turn(talk, api, stage, kept, resent):
    talk.use(api)
    held = Turn("Half", reasoning="Hmm.", rest=" more", hold=threading.Event(), hold_at=stage)
    asking = asyncio.create_task(talk.ask(held))
    await until(lambda: talk.server.holding.is_set() and len(talk.heard) == len(kept))
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert [block.text for block in talk.reply.content] == kept

    talk.say("Go on.")
    await talk.ask("Right.")
    assert [m.text for m in talk.sent.messages if m.role == "assistant"] == resent


async def test_a_broken_connection_keeps_the_text_and_is_not_retried(talk, api):
    talk.use(api)
    reply = await talk.ask(Turn("Half", cut=True), "Never asked for.")
    assert (words_of(reply.content), reply.finish) == ("Half", FinishReason.CUT_OFF)
    assert len(talk.server.requests) == 1


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
async def test_broken_arguments_are_kept_but_go_back_as_an_empty_object(talk, api):
    talk.use(api)
    reply = await talk.ask(Turn(reasoning="Run it.", calls=[ToolCall("shell", '{"a": "x')]))
    assert calls_of(reply.content)[0].arguments == '{"a": "x'

    talk.answer(failed=True)
    await talk.ask("Sorry.")
    assert talk.sent.messages[1].calls[0].args == {}


@pytest.mark.parametrize("arguments", ['{"a": "\\ud800"}', '{"a": 1e999}'])
async def test_arguments_that_only_python_can_hold_go_back_as_sound_json(talk, api, arguments):
    talk.use(api)
    turn = TurnInfo(issuer="elsewhere", model="scripted")
    talk.add(Kind.ASSISTANT, (Call(id="a", name="shell", arguments=arguments),), turn=turn)
    await talk.ask("Right.")

    (sent,) = talk.sent.messages[1].calls
    assert sent.arguments in (arguments, '{"a": "\\ufffd"}', '{"a": "1e999"}')


@pytest.mark.parametrize("text", ["a\u2028b\x85c\x0bd 🌋 é", "\ud83c\udf0b"])
async def test_unusual_characters_survive_however_they_are_split(talk, api, text):
    talk.use(api)
    reply = await talk.ask(Turn(text, piece=1))

    whole = text.encode("utf-16", "surrogatepass").decode("utf-16")
    assert words_of(reply.content) == "".join(delta.text for delta in talk.heard) == whole


async def test_an_example_of_a_call_in_the_text_is_only_text(talk, api):
    talk.use(api)
    example = 'Like so: <tool_call>{"name": "shell", "arguments": {"command": "ls"}}</tool_call>'
    reply = await talk.ask(example)
    assert (words_of(reply.content), calls_of(reply.content)) == (example, ())


async def test_signed_reasoning_goes_back_while_nothing_is_edited(talk, signer):
    for _ in range(2):
        await talk.ask(WORK)
        talk.answer()
    await talk.ask(Turn("Done.", reasoning="That is all."))
    talk.say("Thanks.")
    await talk.ask("Welcome.")
    assert signed(talk) == [True, True, True]


async def test_an_edit_withholds_bound_reasoning_and_an_undo_brings_it_back(talk, signer):
    await talk.ask(WORK)
    talk.answer()
    talk.edit(2, content=plain("The longest file is data.csv."))
    await talk.ask(WORK)
    after_edit = signed(talk)
    talk.answer()
    talk.edit(2, version=1)
    await talk.ask("Done.")

    unbound = signer == "gemini"
    assert (after_edit, signed(talk)) == ([unbound], [True, unbound])


@pytest.mark.parametrize("state", [State.DROPPED, State.ELIDED])
@pytest.mark.parametrize("number", range(2, 10))
async def test_putting_any_one_item_away_leaves_a_request_that_is_taken(
    talk, signer, number, state
):
    for _ in range(2):
        await talk.ask(WORK)
        talk.answer()
    talk.edit(number, state=state)
    assert (await talk.ask("Done.")).finish is FinishReason.COMPLETE


async def test_a_refused_signature_is_told_apart_from_other_failures(talk, signer):
    await talk.ask(WORK)
    talk.answer()
    # The same address, but the server no longer knows its signatures: as with another account.
    talk.server.port += 1
    with pytest.raises(SignatureError):
        await talk.ask()

    bare = build_request(talk.context, replace(talk.model.target, resends_seals=False))
    talk.server.script.append("Done.")
    await talk.model.complete(bare, Reply())
    assert signed(talk) == [False]


@pytest.mark.parametrize("source", APIS)
async def test_a_history_moves_between_providers_in_the_middle_of_a_turn(talk, source, api):
    ids = ["functions.Bash:0", "call|fc_1", "x" * 400]
    talk.use(source)
    await talk.ask(Turn(reasoning="Run them.", calls=[replace(LS, id=name) for name in ids]))
    talk.answer()
    stored = talk.turn
    talk.use(api, base_url=talk.server.url_for(api).replace("127.0.0.1", "localhost"))
    await talk.ask("Done.")

    _, turn, *results = talk.sent.messages
    assert [c.id for c in turn.calls] == [m.call_id for m in results]
    assert [len(c.id) for c in turn.calls] == [9, 9, 9]
    assert (turn.signed, turn.reasoning) == (False, "")
    assert [c.id for c in talk.context[stored].calls] == ids


async def test_overflow_is_recognised_with_its_sizes(talk, api):
    talk.use(api)
    talk.server.window = 20
    with pytest.raises(WindowError) as caught:
        await talk.ask()

    told = (None, None) if api == "responses" else (talk.sent.tokens, 20)
    assert (caught.value.size, caught.value.window) == told
    assert len(talk.server.requests) == 1


async def test_the_key_is_sent_as_the_api_expects_and_never_shown(talk, api):
    talk.server.key = "sk-right-0123456789"
    talk.use(api, key="sk-right-0123456789\n")
    assert (await talk.ask("Hello.")).finish is FinishReason.COMPLETE

    model = talk.use(api, key="sk-wrong-0123456789", key_variable="SOME_KEY")
    with pytest.raises(ProviderError, match=r"401.*\[key\].*Check the key in SOME_KEY") as caught:
        await talk.ask()
    assert "sk-wrong" not in f"{caught.value!r} {caught.value.__cause__} {vars(model)}"


async def test_several_requests_run_at_once(talk, api):
    talk.use(api)
    together = threading.Barrier(4, timeout=20)
    talk.server.script = lambda _: Turn(f"Reply number {together.wait()}.", piece=1)
    replies = [Reply() for _ in range(4)]
    await asyncio.gather(*(talk.model.complete(talk.request, r, probe=True) for r in replies))
    assert sorted(words_of(r.content) for r in replies) == [f"Reply number {n}." for n in range(4)]
