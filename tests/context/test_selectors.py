"""Selectors, on a small session and on arbitrary text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kamchatka_tui.context.selectors import parse
from kamchatka_tui.errors import SelectorError
from tests.support.fuzz import EXAMPLES
from tests.support.server import Turn, call


async def test_each_selector_names_its_items(start, project):
    (project / "a.py").write_text("x = 1\n")
    calls = [
        call("read", path="a.py"),
        call("shell", command="seq 900"),
        call("edit", path="a.py", old="1", new="2"),
        call("amend", action="elide", ids=[2], reason="old"),
    ]
    rig = await start(Turn(calls=calls), "All done here.", mode="auto")
    await rig.do("/note a note")
    await rig.say()
    expected = {
        "7": (7,),
        "#4-6": (4, 5, 6),
        "4, 7": (4, 7),
        "kind:tool_result": (5, 6, 7, 8),
        "state:elided": (2,),
        "tool:shell": (6,),
        "file:a.py": (5, 7),
        "by:model state:elided": (2,),
        "stale": (5,),
        "tokens>800": (6,),
        'text:"DONE here"': (9,),
        "kind:tool_result 1-6 tokens<100": (5,),
    }
    assert {text: rig.session.select(text) for text in expected} == expected


WORKING = (
    "kind:tool_result",
    "tokens>2000",
    'text:"a phrase"',
    "file:src/a.py",
    "4-9",
    "several items",
)
PIECES = [
    "kind",
    "tokens",
    "text",
    "file",
    "stale",
    ":",
    ">",
    "=",
    '"',
    ",",
    "-",
    "#",
    " ",
    "9",
    "k",
    "٣",
    "²",
]


@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES)).map("".join)), st.booleans())
@settings(max_examples=EXAMPLES)
def test_any_text_is_a_selector_or_gets_a_working_example(text, plain_words):
    try:
        outcome = parse(text, plain_words=plain_words)
    except SelectorError as error:
        outcome = str(error)
    assert not isinstance(outcome, str) or any(map(outcome.__contains__, WORKING))


def test_a_selector_has_a_limit():
    with pytest.raises(SelectorError):
        parse("1," * 10**6)
