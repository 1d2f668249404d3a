"""Code as lines, highlighted one at a time so that a line costs the same in any length of code."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING

from rich.style import Style
from textual.strip import Strip

from kamchatka_tui.patterns import lazy_pattern
from kamchatka_tui.ui.colours import Palette
from kamchatka_tui.ui.lines.lazy import Parts, map_lines
from kamchatka_tui.ui.lines.text import Span, filled, prefixed, safe, wrap_spans

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Some lexers backtrack badly, so a longer line is left plain.
MAX_HIGHLIGHTED_LINE = 500

_CLOSERS = {'"""': '"""', "'''": "'''", "/*": "*/", "`": "`"}
_STRING = r""""(?>(?:\\.|[^"\\]+)*)"|'(?>(?:\\.|[^'\\]+)*)'"""
_OPENERS = {
    language: lazy_pattern(f"({openers})|{comment}.*|{_STRING}")
    for languages, openers, comment in [
        ("python python3 py pyi toml", "\"\"\"|'''", "#"),
        ("javascript js jsx mjs typescript ts tsx go", r"/\*|`", "//"),
        ("c h cpp c++ cc hpp csharp cs css scss php rust rs", r"/\*", "//"),
        ("java kotlin kt scala swift", r'/\*|"""', "//"),
    ]
    for language in languages.split()
}


def language_of(name: str) -> str:
    """The word to look a lexer up by, from a language's name or a file's path."""
    return name.lower().rpartition("/")[2].rpartition(".")[2]


def left_open(line: str, language: str, opener: str) -> str:
    """The opener of the string or comment that runs on past this line, given the one before it."""
    pattern = _OPENERS.get(language)
    if pattern is None or len(line) > MAX_HIGHLIGHTED_LINE:
        return opener
    at = 0
    while True:
        if opener:
            closed = line.find(_CLOSERS[opener], at)
            if closed < 0:
                return opener
            at = closed + len(_CLOSERS[opener])
        if not (match := pattern.search(line, at)):
            return ""
        opener, at = match[1] or "", match.end()


def highlight(line: str, language: str, opener: str, palette: Palette) -> Iterator[Span]:
    """One line of code as spans. `opener` is what the lines above it left open."""
    lexer = lexer_for(language) if language and len(line) <= MAX_HIGHLIGHTED_LINE else None
    if lexer is None:
        yield line, None
        return
    # The lexer sees the line with its open string or comment made whole.
    closer = _CLOSERS.get(left_open(line, language, opener), "")
    at = -len(opener)
    for _, token, text in lexer.get_tokens_unprocessed(f"{opener}{line}{closer}\n"):
        yield line[max(at, 0) : max(at + len(text), 0)], _style(token, palette)
        at += len(text)
    yield line[max(at, 0) :], None


@lru_cache(maxsize=1024)
def _style(token: tuple[str, ...], palette: Palette) -> Style | None:
    return palette.tokens.get(".".join(token)) or (_style(token[:-1], palette) if token else None)


@lru_cache(maxsize=64)
def lexer_for(language: str) -> "Lexer | None":
    """The language's lexer, if there is one. The first call for a language is slow."""
    from pygments.lexers import get_lexer_by_name

    alias = _aliases().get(language)
    return get_lexer_by_name(alias) if alias else None


@cache
def _aliases() -> dict[str, str]:
    """Names and file endings. Asking Pygments for an unknown one would scan every package."""
    from pygments.lexers import get_all_lexers

    known = [(names, files) for _, names, files, _ in get_all_lexers(plugins=False) if names]
    endings = {language_of(file): names[0] for names, files in reversed(known) for file in files}
    return endings | {name: name for names, _ in known for name in names}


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
