from kamchatka_tui.context.items import FileRead
from kamchatka_tui.context.lines import find_line, item_lines, without_lines
from tests.support.conversation import Conversation, tool_call


def item_of(text, **fields):
    talk = Conversation()
    return talk[talk.reference(text, **fields)]


def test_a_last_line_break_begins_no_line():
    assert item_lines(item_of("a\n\nb\n")) == ["a", "", "b"]


def test_lines_that_are_left_out_leave_no_gap_and_no_new_version():
    cut = without_lines(item_of("a\nb\nc\n"), {1, 3})
    assert (cut.text, cut.version, len(cut.versions)) == ("b\n", 1, 1)


def test_the_lines_of_a_read_keep_their_places():
    read = FileRead(path="f", first=5, last=7, digest="d")
    assert without_lines(item_of("a\nb\nc", read=read), {2}).text == "a\n\nc"


def test_lines_are_left_out_of_the_current_version_and_calls_stay():
    talk = Conversation()
    turn = talk.assistant("old", tool_call())
    talk.revise(turn, "a\nb")
    cut = without_lines(talk[turn], {1})
    assert (cut.text, cut.calls) == ("b", talk[turn].calls)
    assert cut.versions[0] == talk[turn].versions[0]


def test_a_line_is_found_whatever_its_indentation_and_the_nearest_wins():
    lines = ["x", "  y", "z", "z", "y "]
    assert [find_line(" y", lines, near) for near in (1, 3, 4)] == [2, 2, 5]
    assert find_line("w", lines, 1) is None


def test_a_context_can_suppose_an_item_without_changing():
    talk = Conversation()
    turn, result = talk.tool_step("a\nb")
    supposed = talk.context.supposing([without_lines(talk[result], {1})])
    assert [item.text for item in supposed.results(supposed[turn])] == ["b"]
    assert talk[result].text == "a\nb"
