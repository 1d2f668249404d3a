"""A body on its way to the wire."""

import json

import pytest

from kamchatka_tui.providers.transport import serialise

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
