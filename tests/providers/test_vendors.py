"""Checks that do not rest on our own reading: the vendors' SDKs, and a real server's streams.

The SDKs take seconds to import, so only the process that runs these tests does so.
"""

import json
from pkgutil import resolve_name

import pytest
from pydantic import ConfigDict, TypeAdapter

from kamchatka_tui.context.content import Image, calls_of, reasoning_of, words_of
from kamchatka_tui.errors import WindowError
from tests.providers.talk import CAPTURES
from tests.support.server import Turn, call

TURN = Turn("Let me look.", reasoning="A count will tell.", calls=[call("shell", command="wc -l")])
HELLO = [{"role": "user", "content": "Hello."}]


def test_openai_reads_the_chat_stream(server):
    import openai

    server.script += [TURN]
    with (
        openai.OpenAI(base_url=server.url, api_key="k") as client,
        client.chat.completions.stream(model="scripted", messages=HELLO) as stream,
    ):
        message = stream.get_final_completion().choices[0].message
    assert message.content == TURN.text
    assert json.loads(message.tool_calls[0].function.arguments) == {"command": "wc -l"}


def test_openai_reads_the_responses_stream(server):
    import openai

    server.script += [TURN]
    settings = {"store": False, "reasoning": {"summary": "auto"}}
    with (
        openai.OpenAI(base_url=server.url, api_key="k") as client,
        client.responses.stream(model="scripted", input=HELLO, **settings) as stream,
    ):
        thought, said, called = stream.get_final_response().output
    assert (thought.summary[0].text, said.content[0].text) == (TURN.reasoning, TURN.text)
    assert json.loads(called.arguments) == {"command": "wc -l"}


def test_anthropic_reads_the_messages_stream(server):
    import anthropic

    server.script += [TURN]
    settings = {"max_tokens": 2000, "thinking": {"type": "adaptive", "display": "summarized"}}
    with (
        anthropic.Anthropic(base_url=server.url.removesuffix("/v1"), api_key="k") as client,
        client.messages.stream(model="scripted", messages=HELLO, **settings) as stream,
    ):
        thought, said, called = stream.get_final_message().content
    assert (thought.thinking, said.text) == (TURN.reasoning, TURN.text)
    assert thought.signature
    assert called.input == {"command": "wc -l"}


def test_google_reads_the_gemini_stream(server):
    from google import genai

    server.script += [TURN]
    options = {
        "base_url": server.url_for("gemini").removesuffix("/v1beta"),
        "api_version": "v1beta",
    }
    config = {"thinking_config": {"include_thoughts": True}}
    with genai.Client(api_key="k", http_options=options) as client:
        chunks = client.models.generate_content_stream(
            model="scripted", contents="Hi.", config=config
        )
        parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts or ()]
    assert "".join(part.text for part in parts if part.thought) == TURN.reasoning
    assert "".join(part.text or "" for part in parts if not part.thought) == TURN.text
    [called] = [part for part in parts if part.function_call]
    assert called.function_call.args == {"command": "wc -l"}
    assert called.thought_signature


def drain(value):
    """Pydantic checks the members of an `Iterable` only when they are read."""
    if not isinstance(value, str) and hasattr(value, "__iter__"):
        for member in value.values() if isinstance(value, dict) else value:
            drain(member)


def validate(api, body):
    """Each SDK takes seconds to import, so only the one that is asked about is."""
    if api == "gemini":
        from google import genai

        for content in body["contents"]:
            genai.types.Content.model_validate_json(json.dumps(content))
        rest = {key: value for key, value in body.items() if key != "contents"}
        genai.types.GenerateContentConfig.model_validate(
            {**rest.pop("generationConfig", {}), **rest}
        )
        return
    name = {
        "chat": "openai.types.chat.completion_create_params:CompletionCreateParamsStreaming",
        "responses": "openai.types.responses.response_create_params:ResponseCreateParamsStreaming",
        "anthropic": "anthropic.types.message_create_params:MessageCreateParamsStreaming",
    }[api]
    params = resolve_name(name)
    adapter = TypeAdapter(
        list[params], config=ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    )
    drain(adapter.validate_python([body]))


@pytest.mark.parametrize("effort", [None, "high"])
async def test_our_bodies_are_of_the_vendors_types(talk, api, effort):
    talk.use(
        "openai" if api == "chat" else api, effort=effort, **({"api": api} if api == "chat" else {})
    )
    picture = Image(media_type="image/png", data="aGVsbG8=")
    talk.say("See this.", picture)
    await talk.ask(TURN)
    talk.answer(picture, failed=True)
    await talk.ask(Turn("Seen.", reasoning="So."))
    talk.say("More.")
    validate(api, talk.body)
    talk.drop(2)
    validate(api, talk.body)
    with pytest.raises(ValueError, match="validation error"):
        validate(api, {**talk.body, "tools": [{"nonsense": 1}]})


@pytest.mark.parametrize("capture", sorted(path.stem for path in CAPTURES.glob("*.sse")))
async def test_the_streams_of_a_real_server_parse(talk, capture):
    name = capture.removeprefix("forced_").partition("_")[0]
    talk.use({"messages": "anthropic"}.get(name, name))
    reply = await talk.ask(Turn(raw=(CAPTURES / f"{capture}.sse").read_bytes()))
    calls = [one.parsed() is not None for one in calls_of(reply.content)]
    seen = (bool(reasoning_of(reply.content)), calls, reply.finish)
    match capture.rpartition("_")[2]:
        case "text":
            assert words_of(reply.content)
            assert seen[:2] == (False, [])
        case "toolcall":
            assert seen == (False, [True], "complete")
        case "truncated":
            assert calls == [False]
        case _:
            assert seen[0]
    assert bool(reply.usage) == (b'"usage"' in (CAPTURES / f"{capture}.sse").read_bytes())


async def test_a_real_servers_overflow_is_recognised(talk):
    talk.use("llamacpp")
    body = json.loads((CAPTURES / "chat_overflow.json").read_text())
    with pytest.raises(WindowError) as overflow:
        await talk.ask(Turn(status=400, body=body))
    assert overflow.value.size > overflow.value.window == body["error"]["n_ctx"]
