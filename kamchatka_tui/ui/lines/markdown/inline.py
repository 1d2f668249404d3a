"""Emphasis, code spans and links inside a block."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from rich.style import Style

from kamchatka_tui.ui.colours import BOLD, ITALIC, STRUCK, Palette
from kamchatka_tui.ui.lines.text import Span, safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


_MARKUP = re.compile(r"[*`~\[\\]|(?<![^\W_])_|&#?\w+;|<\w+[:@]")
_EMPHASES = {"strong_open": BOLD, "em_open": ITALIC, "s_open": STRUCK}


@lru_cache(maxsize=1024)
def inline_spans(text: str, base: Style, palette: Palette) -> Sequence[Span]:
    """The text as safe, styled spans. A link's address follows it as plain text."""
    text = safe(text)
    if not _MARKUP.search(text):
        return [(text, base)]
    tokens = inline_parser().parseInline(text)[0].children or []
    # Character references can spell control characters, so the result is made safe again.
    return [(safe(words), style) for words, style in _spans(tokens, base, palette)]


def _spans(tokens: Sequence["Token"], base: Style, palette: Palette) -> Iterator[Span]:
    styles = [base]
    address = label = ""
    for token in tokens:
        style = styles[-1]
        label += token.content
        match token.type:
            case "strong_open" | "em_open" | "s_open":
                styles.append(style + _EMPHASES[token.type])
            case "strong_close" | "em_close" | "s_close":
                styles.pop()
            case "link_open":
                address, label = str(token.attrs["href"]), ""
                styles.append(style + palette.accent + Style(underline=True))
            case "link_close":
                styles.pop()
                if address.removeprefix("mailto:") not in ("", label):
                    yield f" ({address})", palette.muted
            case "image":
                yield f"[image: {token.content}] ({token.attrs['src']})", palette.muted
            case "code_inline":
                yield token.content, style + palette.user + palette.code_background
            case "softbreak" | "hardbreak":
                yield "\n", style
            case _:
                yield token.content, style


@cache
def inline_parser() -> "MarkdownIt":
    """The parser. The first call is slow."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
