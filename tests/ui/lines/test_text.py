import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.style import Style

from kamchatka_tui.ui.lines.lazy import Parts, chain
from kamchatka_tui.ui.lines.text import indent, row, safe, wrap, wrap_spans

AWKWARD = st.lists(
    st.sampled_from(["a", "word", " ", "   ", "\n", "\t", "漢", "é", "e\u0301", "❤️", "\x1b", "[/"])
).map("".join)
RED = Style(color="red")


def texts(lines):
    return [line.text for line in lines]


def test_no_control_character_survives():
    shown = safe("".join(map(chr, range(0x10000))))
    unwanted = {"Cc", "Cs", "Zl", "Zp"}
    assert {sign for sign in shown if unicodedata.category(sign) in unwanted} == {"\n"}
    overrides = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
    assert not overrides & set(map(unicodedata.bidirectional, shown))


def test_controls_are_spelt_out():
    assert safe("\x1b[2J\x7f\u202e\na\tb") == "^[[2J^?<U+202E>\na   b"


@pytest.mark.parametrize("text", ["[/", "[b", "[a=1,b=2]", "[b]x[/b]"])
def test_markup_is_text(text):
    assert texts(wrap(text, 20)) == [text]
    assert row([(text, None)], 20).text == text


def test_lines_break_at_spaces_and_long_words_are_cut():
    assert texts(wrap("one two three\n\n  abcdefghij", 7)) == [
        "one two", "three", "", "  abcde", "fghij",
    ]  # fmt: skip


@given(AWKWARD, st.integers(2, 12))
def test_wrapping_fits_and_can_be_undone(text, width):
    text = f"{text}.".replace(" \n", ".\n").replace("\t\n", ".\n")
    lines = wrap(text, width)
    assert all(line.cell_length <= width for line in lines)
    assert "".join(line.joiner + line.text for line in lines) == "\n" + safe(text)


def test_styles_carry_across_a_break():
    first, second = wrap_spans([("a ", RED), ("bb cc", RED + Style(bold=True))], 4)
    assert [segment.style.bold for segment in first] == [None, True]
    assert [*second] == [("cc", RED + Style(bold=True), None)]


@pytest.mark.parametrize("unit", ["x", " ", "word ", "漢", "\u0301", "\x1b"])
def test_a_huge_line_wraps_and_cuts(unit):
    text = unit * (1_000_000 // len(unit.encode()))
    assert "".join(texts(wrap(text, 80))).replace(" ", "") == safe(text).replace(" ", "")
    assert row([(text, None)], 80).cell_length <= 80


@given(st.lists(AWKWARD, max_size=4), st.integers(0, 12))
def test_a_row_is_one_line_that_fits(parts, width):
    line = row([(part, RED) for part in parts], width)
    assert line.cell_length <= width
    assert "\n" not in line.text


def test_a_row_shows_an_ellipsis_only_when_cut():
    assert row([("ab", None), ("cd", RED)], 4).text == "abcd"
    assert row([("ab", None), ("cd", RED), ("e", None)], 4).text == "abc…"


def test_chained_and_indented_lines_are_laid_out_only_when_read():
    read = []

    def part(index):
        read.append(index)
        return wrap(f"{index}a\n{index}b", 9)

    lines = indent(chain(wrap("head", 9), [], Parts(500, part)), "> ", RED)
    assert lines
    assert texts(lines[:2]) == ["> head", "> 0a"]
    assert read == [0]
    assert len(lines) == 1001
    assert lines[-1].text == "> 499b"
