"""Code as lines."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from textual.strip import Strip

from kamchatka_tui.ui.colours import Palette
from kamchatka_tui.ui.lines.highlight import highlight, language_of, left_open
from kamchatka_tui.ui.lines.lazy import Parts, map_lines
from kamchatka_tui.ui.lines.text import filled, prefixed, safe, wrap_spans


def render_code(text: str, language: str, width: int, palette: Palette) -> Sequence[Strip]:
    """Highlighted code on its own background. `language` is a name, a path or empty."""
    language = language_of(language)
    lines = split_lines(text.replace("\r\n", "\n"))
    openers = [*accumulate(lines, lambda was, line: left_open(line, language, was), initial="")]
    return Parts(len(lines), lambda at: code_line(lines[at], language, openers[at], width, palette))


@lru_cache(maxsize=512)
def code_line(
    line: str, language: str, opener: str, width: int, palette: Palette
) -> Sequence[Strip]:
    """One line of code, wrapped. `opener` is what the lines above it left open."""
    wrapped = wrap_spans(highlight(safe(line), language, opener, palette), width - 2)
    return map_lines(
        lambda strip: filled(prefixed(strip, " ", None), width, palette.code_background), wrapped
    )


def split_lines(text: str) -> list[str]:
    """The lines of a text. A line break at its end begins no other."""
    return text.removesuffix("\n").split("\n") if text else []
