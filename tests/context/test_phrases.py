"""The small pieces of wording."""

import pytest

from kamchatka_tui.context.phrases import (
    compact_number,
    counted,
    holds,
    listed,
    numbers,
    one_line,
    places,
    seeking,
    sentence,
)


@pytest.mark.parametrize(
    ("ids", "said"), [([], ""), ([3, 2, 3], "#2, #3"), ([2, 4, 5, 6, 9], "#2, #4-6, #9")]
)
def test_three_or_more_numbers_in_a_row_make_a_range(ids, said):
    assert numbers(ids) == said


def test_numbers_past_a_dozen_runs_are_only_counted():
    assert numbers([*range(1, 26, 2), 26]).endswith("#21, #23 and 2 more")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [((1, "item"), "1 item"), ((1200, "item"), "1,200 items"), ((0, "copy", "copies"), "0 copies")],
)
def test_a_noun_agrees_with_its_count(arguments, said):
    assert counted(*arguments) == said


@pytest.mark.parametrize(
    ("count", "said"),
    [
        (999, "999"),
        (1_000, "1k"),
        (2_140, "2.1k"),
        (9_950, "10k"),
        (10_400, "10k"),
        (999_499, "999k"),
        (999_500, "1M"),
    ],
)
def test_a_compact_number_has_four_characters_at_most(count, said):
    assert compact_number(count) == said


@pytest.mark.parametrize(
    ("clause", "said"), [("it is TeX", "It is TeX."), ("It is noise.", "It is noise."), ("", "")]
)
def test_a_sentence_has_a_capital_and_one_full_stop(clause, said):
    assert sentence(clause) == said


class TestOneLine:
    def test_white_space_is_collapsed(self):
        assert one_line("\n  one\n\ttwo ") == "one two"

    def test_a_long_indent_does_not_hide_the_words(self):
        assert one_line(" " * 100 + "one", most=10).startswith("one")

    def test_eighty_characters_fit(self):
        assert (one_line("x" * 80), one_line("x" * 81)) == ("x" * 80, "x" * 79 + "…")

    def test_no_space_comes_before_the_ellipsis(self):
        assert one_line("one two three", most=5) == "one…"

    @pytest.mark.parametrize("gap", [100, 100_000])
    def test_words_after_a_long_gap_are_marked_as_left_out(self, gap):
        assert one_line("one" + " " * gap + "two", most=10) == "one…"


@pytest.mark.parametrize(
    ("text", "phrase", "held"),
    [
        ("It is ok.", "ok", True),
        ("Take a look.", "ok", False),
        ("v1x2", "v1.2", False),
        ("unfinished", "finished", False),
        ("unpublished", "published", True),
        ("in print", "published", False),
    ],
)
def test_a_short_phrase_is_held_only_as_a_whole_word(text, phrase, held):
    assert holds(text, phrase) is held


def test_words_are_sought_in_any_case_and_spacing():
    assert seeking("a (b)").split("x A\n  (B) y") == ["x ", "A\n  (B)", " y"]


@pytest.mark.parametrize(("most", "said"), [(4, "a, b, c"), (3, "a, b, c"), (2, "a, b and 1 more")])
def test_names_past_the_most_are_only_counted(most, said):
    assert listed(["a", "b", "c"], most) == said


@pytest.mark.parametrize("length", [100, 10_000])
def test_a_line_is_made_from_four_times_its_length_of_text(length):
    assert one_line(f"{'a':39}bc".ljust(length), most=10) == "a b…"


@pytest.mark.parametrize(("length", "line"), [(9_999, "a…"), (10_000, "…")])
def test_a_very_long_text_is_not_searched_for_its_first_word(length, line):
    assert one_line("a".rjust(length), most=10) == line


def test_lines_are_named_by_their_item_in_runs():
    lines = {2: {43, 41, 42, 50}, 9: {7, 8}}
    assert places(lines) == "#2:41-43 #2:50 #9:7-8"
    assert places(lines, most=1) == "#2:41-43 and 3 more"
