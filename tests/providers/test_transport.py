"""A body on its way to the wire, and the connection that carries it."""

import json

import pytest

from kamchatka_tui.providers.catalogue import catalogue
from kamchatka_tui.providers.transport import Transport, serialise
from tests.support.server.listener import Listener

DEEP = "[" * 400 + "]" * 400


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ('"é\\u2028\\u0000"', '"é\\u2028\\u0000"'),
        ("[1e-7, 1e22, 123456789012345678901234567890]",) * 2,
        (DEEP, DEEP),
        ('"a\\ud800"', '"a\\ufffd"'),
        ('{"\\ud800": 1}', '{"\\ufffd": 1}'),
    ],
    ids=["text", "numbers", "deep", "half a pair", "half a pair in a key"],
)
def test_any_arguments_that_a_model_can_write_are_sent_as_utf_8(given, sent):
    wire = serialise({"input": json.loads(given)}).decode()
    assert json.loads(wire) == {"input": json.loads(sent)}


@pytest.mark.parametrize(("name", "connections"), [("uvicorn", 1), ("llama.cpp", 3)])
async def test_a_connection_is_reused_unless_the_server_is_known_to_drop_it(name, connections):
    streams = []

    def respond(exchange):
        exchange.version_string = lambda: name
        if exchange.command == "GET":
            return exchange.send_whole(200, {})
        streams.append(exchange)
        exchange.begin_stream()
        exchange.send_chunk(b"data: {}\n\n")
        return exchange.send_chunk(b"")

    listener = Listener(respond, 0, None)
    url = f"http://127.0.0.1:{listener.server_address[1]}"
    transport = Transport(catalogue({"local": {"base_url": url}})["local"], None)
    try:
        await transport.get(url, 10)
        for _ in range(3):
            assert [data async for data in transport.events(url, {})] == ["{}"]
    finally:
        await transport.aclose()
        listener.stop()
    assert len(set(streams)) == connections
