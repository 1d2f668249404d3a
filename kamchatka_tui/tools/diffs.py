"""Showing how two texts differ."""

from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches

from kamchatka_tui.workspace.text import lines_of

_CONTEXT = 3
_MAX_COMPARED_LINES = 20_000
_MAX_QUOTED_CHARACTERS = 200


def unified_diff(name: str, before: str | None, after: str) -> str:
    """A diff that `patch` accepts. `before` is None for a new file."""
    if before == after:
        return ""
    header = f"--- {'/dev/null' if before is None else f'a/{name}'}\n+++ b/{name}\n"
    return header + "".join(_hunks(lines_of(before or ""), lines_of(after)))


def line_counts(diff: str) -> str:
    """How many lines a diff adds and removes, such as "+3 -1"."""
    signs = [line[0] for line in lines_of(diff)[2:]]
    return f"+{signs.count('+')} -{signs.count('-')}"


def nearest_line(text: str, wanted: str) -> str:
    """A sentence on where the text comes closest to holding `wanted`, if it does anywhere."""
    lines, sought = text.split("\n"), wanted.replace("\r\n", "\n").split("\n")
    # The first line with which `wanted` stops matching is the one to look for.
    matched = 0
    while matched < len(sought) - 1 and "\n".join(sought[: matched + 1]) + "\n" in text:
        matched += 1
    if "".join(sought[:matched]).strip():
        end = text.index(start := "\n".join(sought[:matched]) + "\n") + len(start)
        index = text.count("\n", 0, end)
    else:
        key = _squeeze(next((line for line in sought if line.strip()), ""))
        squeezed = [_squeeze(line) for line in lines[:_MAX_COMPARED_LINES]]
        close = [line for line in squeezed if key in line] or get_close_matches(key, squeezed, 1)
        if not key or not close:
            return ""
        index = squeezed.index(close[0])
    return f"The nearest is line {index + 1}: {lines[index][:_MAX_QUOTED_CHARACTERS]!r}."


def _squeeze(line: str) -> str:
    return " ".join(line[:_MAX_QUOTED_CHARACTERS].split())


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    # Comparing takes quadratic time, so the lines that both share at each end are set aside.
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    skipped, spared = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    old, new = old[skipped : len(old) - spared], new[skipped : len(new) - spared]
    if len(old) + len(new) > _MAX_COMPARED_LINES:
        yield f"@@ -{_range(skipped, len(old))} +{_range(skipped, len(new))} @@\n"
        yield from (*_marked("-", old), *_marked("+", new))
        return
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield (
            f"@@ -{_range(skipped + old_start, old_end - old_start)}"
            f" +{_range(skipped + new_start, new_end - new_start)} @@\n"
        )
        for tag, old_start, old_end, new_start, new_end in group:
            yield from _marked(" " if tag == "equal" else "-", old[old_start:old_end])
            if tag != "equal":
                yield from _marked("+", new[new_start:new_end])


def _shared_start(old: list[str], new: list[str]) -> int:
    shorter = min(len(old), len(new))
    return next((index for index in range(shorter) if old[index] != new[index]), shorter)


def _range(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"


def _marked(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
