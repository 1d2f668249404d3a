"""Textual's text selection, for lines that have positions in place of numbers."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from textual.geometry import Offset
from textual.selection import Selection
from textual.strip import Strip

from kamchatka_tui.ui.lines.text import Line
from kamchatka_tui.ui.lines.viewport import Position, Viewport

_BASE = 1 << 24


def line_number(at: Position) -> int:
    """A position as one number that sorts like it, and is larger than any row of the screen."""
    return ((at.entry + 1) * _BASE + at.part) * _BASE + at.line


class Selected(NamedTuple):
    """A stretch of text, from a character of one line to a character of another."""

    first: Position
    start: int
    last: Position
    stop: int

    @classmethod
    def of(cls, selection: Selection, visible: Sequence[Position]) -> "Selected":
        """What a selection covers. An end dragged out of the view stops at the view's edge."""
        start = _place(selection.start or Offset(0, 0), visible)
        stop = _place(Offset(_BASE, _BASE) if selection.end is None else selection.end, visible)
        return cls(*min(start, stop), *max(start, stop))

    def within(self, at: Position, strip: Strip) -> range:
        """The selected characters of one line, less its gutter and padding."""
        if not self.first <= at <= self.last:
            return range(0)
        content = Line.of(strip).content
        return range(
            max(content.start, self.start if at == self.first else 0),
            min(content.stop, self.stop if at == self.last else _BASE),
        )

    def text(self, viewport: Viewport) -> str:
        """The selected text, with wrapped lines joined again."""
        pieces = []
        for at in takewhile(lambda at: at <= self.last, viewport.onward(self.first)):
            line = Line.of(viewport.strip(at))
            chosen = self.within(at, line)
            pieces += [line.joiner, line.text[chosen.start : chosen.stop]]
        return "".join(pieces[1:])


def _place(offset: Offset, visible: Sequence[Position]) -> tuple[Position, int]:
    rest, line = divmod(offset.y, _BASE)
    entry, part = divmod(rest, _BASE)
    if entry:
        return Position(entry - 1, part, line), offset.x
    # Over a border or padding, Textual gives a row of the screen.
    return visible[min(offset.y, len(visible) - 1)], offset.x
