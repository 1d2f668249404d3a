"""Filling in a command's text: its arguments, and the shell commands inside it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kamchatka_tui.patterns import lazy_pattern
from kamchatka_tui.tools.syntax import split_words

_INLINE = lazy_pattern(
    r"^```![ \t]*\n(.*?)\n```[ \t]*$|(?<!\S)!`([^`\n]+)`", re.DOTALL | re.MULTILINE
)
_CLAUDE = lazy_pattern(
    r"(\\?)\$(?:ARGUMENTS\[(\d{1,4})\]|(\d{1,4})(?!\w)|\{(\w+)\}|([A-Za-z_]\w*))"
)
_PI = lazy_pattern(
    r"\$(?:(\d{1,4})|@|ARGUMENTS|\{(\d{1,4}|@|ARGUMENTS):-([^}]*)\}|\{@:(\d{1,4})(?::(\d{1,4}))?\})"
)


class Part(NamedTuple):
    """A piece of text, or a shell command whose output takes its place."""

    text: str
    is_command: bool = False


def inline_commands(body: str) -> tuple[str, ...]:
    """The shell commands in a text, as they are written."""
    return tuple(part.text for part in _parts(body) if part.is_command)


def expand_claude(
    body: str, typed: str, names: Sequence[str], variables: Mapping[str, str]
) -> list[Part]:
    """`$0` is the first argument. The text is split first, so no argument can add a command."""
    words, used = split_words(typed), False
    named = dict.fromkeys(names, "") | dict(zip(names, words, strict=False)) | {"ARGUMENTS": typed}

    def value(found: re.Match[str]) -> str:
        nonlocal used
        escape, index, variable, name = found[1], found[2] or found[3], found[4], found[5]
        if variable:
            return escape + variables[variable] if variable in variables else found[0]
        if not index and name not in named:
            return found[0]
        if escape or (index and int(index) >= len(words)):
            return found[0].removeprefix("\\")
        used = True
        return words[int(index)] if index else named[name]

    parts = [part._replace(text=_CLAUDE.sub(value, part.text)) for part in _parts(body)]
    return parts if used or not typed else [*parts, Part(f"\n\nARGUMENTS: {typed}")]


def expand_pi(body: str, typed: str) -> list[Part]:
    """`$1` is the first argument, and one that was not given is empty."""
    words = split_words(typed)

    def value(found: re.Match[str]) -> str:
        index, start, length = found[1] or found[2], found[4], found[5]
        if start:
            return " ".join(words[max(int(start) - 1, 0) :][: int(length) if length else None])
        chosen = words[int(index) - 1 : int(index)] if index and index.isdigit() else words
        return " ".join(chosen) or found[3] or ""

    text, count = _PI.subn(value, body)
    return [Part(text if count or not typed else f"{text}\n\n{typed}")]


def _parts(body: str) -> list[Part]:
    parts, start = [], 0
    for found in _INLINE.finditer(body) if "!" in body else ():
        command = found[1] or found[2] or ""
        parts += [Part(body[start : found.start()]), Part(command, is_command=bool(command))]
        start = found.end()
    return [*parts, Part(body[start:])]
