"""Selectors, on a small context and on arbitrary text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kamchatka_tui.context.events import FilesChecked
from kamchatka_tui.context.items import FileChange
from kamchatka_tui.context.selectors import MAX_LENGTH, Scope, parse, select
from kamchatka_tui.errors import EditError, SelectorError
from tests.support.conversation import MODEL, USER, WORDS
from tests.support.fuzz import EXAMPLES


@pytest.fixture
def chat(chat):
    chat.elide(chat.reference("A note on 1, 2.", label="plan"), by=MODEL)  # 2
    chat.user("Fix it.")  # 3
    chat.record(FilesChecked(changed=(chat.read("src/app/a.py"),)))  # 4 and 5
    chat.tool_step("word " * 995)  # 6 and 7, which takes 1,000 tokens
    chat.tool_step(label="edit", change=FileChange(path="[b].py", diff="", digest="d"))  # 8 and 9
    chat.assistant("All done here.")  # 10
    return chat


def selected(chat, text, viewer=USER):
    return select(text, Scope(chat.context, WORDS, viewer))


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("7", (7,)),
        ("#4-#6", (4, 5, 6)),
        ("6-4", (4, 5, 6)),
        ("9-99", (9, 10)),
        ("7,4,", (4, 7)),
        ("4, #7", (4, 7)),
        ("kind:tool_result", (5, 7, 9)),
        ("KIND:User", (3,)),
        ("kind:Result", (5, 7, 9)),
        ("kind:note", (2,)),
        ("state:elided", (2,)),
        ("by:user", (3,)),
        ("tool:shell", (7,)),
        ("tool:*", (5, 7, 9)),
        ("file:src/app/a.py", (5,)),
        ("file:a.py", (5,)),
        ("file:src/app", (5,)),
        ("file:./src/", (5,)),
        ("file:*.py", (5, 9)),
        ("file:[b].py", (9,)),
        ("Stale", (5,)),
        ("tokens>999", (7,)),
        ("tokens=1k", (7,)),
        ("tokens>=1,000", (7,)),
        ("6-7 tokens<1_000", (6,)),
        ("6-7 tokens<=1000", (6, 7)),
        ('text:"DONE here"', (10,)),
        ('text:"1, 2"', (2,)),
        ("text:plan", (2,)),
        ("text::", (4, 6, 8)),
        ("kind:tool_result 1-7 tokens<100", (5,)),
    ],
)
def test_a_selector_names_its_items(chat, text, numbers):
    assert selected(chat, text) == numbers


def test_a_read_that_a_later_one_covers_is_stale(chat):
    first, _ = chat.read("c.py"), chat.read("c.py")
    assert selected(chat, "stale file:c.py") == (first,)


def test_a_result_counts_as_dropped_with_its_turn(chat):
    chat.drop(4)
    assert selected(chat, "state:dropped") == (4, 5)


@pytest.mark.parametrize("text", ["tool:read", "file:a.py", 'text:"x = 1"', "text:read"])
def test_only_the_user_can_search_what_the_user_hid(chat, text):
    chat.drop(5)
    assert selected(chat, text) == (5,)
    with pytest.raises(SelectorError, match="No item matches"):
        selected(chat, text, MODEL)


def test_the_model_can_search_what_is_not_hidden(chat):
    assert selected(chat, "text:plan", MODEL) == (2,)


@pytest.mark.parametrize("text", ["DONE", '"done here"', "here all"])
def test_a_filter_searches_for_what_is_no_selector(chat, text):
    selector, scope = parse(text, plain_words=True), Scope(chat.context, WORDS)
    assert [item.id for item in chat.context if selector.matches(scope, item)] == [10]


def test_a_number_given_by_itself_must_exist(chat):
    with pytest.raises(EditError, match="There is no item 99"):
        selected(chat, "2,99 kind:note 1-5")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (" ", "Say which items."),
        ("tokens>1000", "No item matches tokens>1000."),
        ("everything", "everything is not a selector."),
        ("kind", "kind is not a selector."),
        ("colour:red", "colour:red is not a selector."),
        ("4 #7", "For several items: 4,#7."),
        ("tool:", "tool: needs a value, as in tool:shell."),
        ("tokens>many", "tokens>many needs a whole number"),
        ("kind:cat", "There is no kind:cat. Use one of kind:system, kind:reference"),
        ("state:gone", "There is no state:gone. Use one of state:active"),
        ("by:me", "There is no by:me. Use one of by:user"),
    ],
)
def test_a_bad_selector_is_explained(chat, text, said):
    with pytest.raises(SelectorError) as refusal:
        selected(chat, text)
    assert said in str(refusal.value)


@pytest.mark.parametrize(("text", "highest"), [("stale", None), ("9-4,2", 9), ("1-20 3-7", 7)])
def test_a_selector_knows_the_highest_number_that_it_can_match(text, highest):
    assert parse(text).highest == highest


def test_a_selector_has_a_limit():
    longest = "1," * (MAX_LENGTH // 2)
    assert parse(longest).named
    with pytest.raises(SelectorError, match="Use ranges"):
        parse(longest + "1")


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
