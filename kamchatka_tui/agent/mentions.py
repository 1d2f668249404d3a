"""Files that a message names with `@`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kamchatka_tui.errors import WorkspaceError
from kamchatka_tui.patterns import lazy_pattern
from kamchatka_tui.workspace.files import Workspace

MOST_MENTIONS = 50

# Chinese, Japanese and Korean put no space between a name and the words around it.
_UNSPACED = "\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef"
START_OF_MENTION = rf"(?<![^\s(\[«“{_UNSPACED}])@"

_LINES = r"(?::|#L?)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?"
_MENTION = lazy_pattern(
    START_OF_MENTION + rf'(?:"([^"\n]{{1,500}})"({_LINES})?|((?:\\ |\S){{1,500}}))'
)
_WITH_LINES = lazy_pattern(rf"(.+?){_LINES}")
_PUNCTUATION = ".,;:!?)]'\"»”…\u2019\u060c\u061f\u0964"


class Mentioned(NamedTuple):
    """A file, and the first and last of its lines if only those are meant."""

    path: str
    lines: tuple[int, int] | None = None


def mentions_in(text: str) -> list[str]:
    """What follows each `@` that begins a word, whether or not it is a file."""
    return [quoted + lines or bare for quoted, lines, _, _, bare in _MENTION.findall(text)]


def typed_mentions(text: str, pasted: Counter[str]) -> tuple[str, ...]:
    """The mentions that no paste accounts for. Typing on at the end of one leaves it pasted."""
    present = Counter(mentions_in(text))
    left = present - pasted
    for name, count in (pasted - present).items():
        alike = (one for one in left.elements() if one.startswith(name) or name.startswith(one))
        left -= Counter(sorted(alike, key=len)[:count])
    return tuple(left)


def resolve_mentions(workspace: Workspace, mentions: Iterable[str]) -> dict[str, Mentioned | None]:
    """The file that each mention names, if any."""
    return {
        mention: find_mentioned(workspace, mention)
        for mention in list(dict.fromkeys(mentions))[:MOST_MENTIONS]
    }


def find_mentioned(workspace: Workspace, mention: str) -> Mentioned | None:
    """The file that a mention names. The longest reading that fits one is taken."""
    for name, lines in _readings(mention):
        try:
            path = workspace.resolve(name)
            if path.is_file():
                return Mentioned(name, lines)
            if (real := workspace.lookalike(path)) and real.is_file():
                return Mentioned(workspace.name(real), lines)
        except (OSError, WorkspaceError):
            continue
    return None


def _readings(mention: str) -> Iterator[tuple[str, tuple[int, int] | None]]:
    ends = [match.start() for match in re.finditer(f"(?<=[!-~])[{_UNSPACED}]", mention)]
    cuts = [mention[:end] for end in (len(mention), *reversed(ends))]
    trimmed = [name for cut in cuts for name in (cut, cut.rstrip(_PUNCTUATION))]
    unescaped = [re.sub(r"\\(\W)", r"\1", name) for name in trimmed]
    for name in filter(None, dict.fromkeys([*trimmed, *unescaped])):
        yield name, None
        if match := _WITH_LINES.fullmatch(name):
            first, last = sorted((int(match[2]), int(match[3] or match[2])))
            yield match[1], (max(first, 1), max(last, 1))
