"""Markdown as lines, whole or while it streams."""

from collections.abc import Sequence
from functools import lru_cache

from textual.strip import Strip

from kamchatka_tui.ui.lines.lazy import Parts
from kamchatka_tui.ui.lines.markdown.blocks import Block, Scanner
from kamchatka_tui.ui.lines.markdown.layout import lay_out
from kamchatka_tui.ui.theme import Palette


class MarkdownStream:
    """Markdown that arrives in pieces. A finished line is scanned once, however often it shows."""

    def __init__(self) -> None:
        self._scanner = Scanner()
        self._unscanned: list[str] = []

    def feed(self, delta: str) -> None:
        """Add text. No work is done until lines are asked for."""
        self._unscanned.append(delta)

    def lines(self, width: int, palette: Palette) -> Sequence[Strip]:
        """The text so far, just as `render_markdown` would show it."""
        *finished, unfinished = "".join(self._unscanned).split("\n")
        self._unscanned = [unfinished]
        for line in finished:
            self._scanner.scan(line)
        return _lines(self._scanner.blocks_with(unfinished), width, palette)


def render_markdown(text: str, width: int, palette: Palette) -> Sequence[Strip]:
    """Markdown as lines. Each block is laid out when it is read."""
    return _stream_of(text).lines(width, palette)


@lru_cache(maxsize=32)
def _stream_of(text: str) -> MarkdownStream:
    stream = MarkdownStream()
    stream.feed(text)
    return stream


def _lines(blocks: Sequence[Block], width: int, palette: Palette) -> Parts:
    return Parts(len(blocks), lambda index: lay_out(blocks[index], width, palette))
