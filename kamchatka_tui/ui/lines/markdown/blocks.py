"""Finds the blocks of Markdown, one line at a time.

markdown-it can only parse a whole text, which takes too long for a long answer and cannot be
resumed. This scanner keeps its state between lines, and cuts lists, quotes and code into small
blocks that can each be laid out alone. It differs from CommonMark where a chat reads better so:
line breaks are kept, items keep their own numbers, and HTML and link definitions are plain text.
"""

import copy
from enum import Enum, auto
from typing import NamedTuple

from kamchatka_tui.patterns import lazy_pattern
from kamchatka_tui.ui.lines.code import language_of, left_open
from kamchatka_tui.ui.lines.text import TAB_SIZE

QUOTE_BAR = "▎ "
TICKED, UNTICKED = "✓ ", "☐ "
# Past these sizes a paragraph or a table goes on as a new block, and markers nest no further.
MAX_PARAGRAPH = 4_000
MAX_TABLE_ROWS = 40
MAX_DEPTH = 8

_BULLETS = "•◦"
_QUOTE = lazy_pattern(r" {0,3}> ?")
_ITEM = lazy_pattern(r" {0,3}(?:[-+*]|(\d{1,9}[.)]))(?: {1,4}(?! )| |$)")
_BOX = lazy_pattern(r"\[([ xX])\] +")
_FENCE = lazy_pattern(r"( *)(`{3,}+(?!.*`)|~{3,}) *([^\s,{:]*)")
_HEADING = lazy_pattern(r" {0,3}(#{1,6})(?: +|$)")
_RULE = lazy_pattern(r" {0,3}([-*_])(?>(?: *+\1){2,}) *$")
_UNDERLINE = lazy_pattern(r" {0,3}(={3,}|-{3,}) *$")
_TABLE_RULE = lazy_pattern(r" *+\|?(?>(?: *+:?-++:? *+(?:\||$))+) *$")
_CELL_EDGE = lazy_pattern(r"(?<!\\)\|")


class BlockKind(Enum):
    """What a block is. Each line of code is a block of its own."""

    PARAGRAPH = auto()
    HEADING = auto()
    RULE = auto()
    CODE = auto()
    TABLE = auto()
    GAP = auto()


class Block(NamedTuple):
    """A piece of Markdown that can be laid out alone, behind the markers of what it is in."""

    kind: BlockKind
    text: str
    markers: str
    level: int = 0
    language: str = ""
    opener: str = ""


class _Container(NamedTuple):
    """An open quote, or an open list item whose content is indented so far."""

    marker: str
    indent: int = 0


class _Fence(NamedTuple):
    mark: str
    indent: int
    language: str


def cells_of(line: str) -> list[str]:
    """The cells of one row of a table."""
    cells = _CELL_EDGE.split(line.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]


def hanging(markers: str) -> str:
    """The markers as they stand before later lines: quote bars stay, and bullets are blank."""
    if QUOTE_BAR not in markers:
        return " " * len(markers)
    return QUOTE_BAR.join(" " * len(part) for part in markers.split(QUOTE_BAR))


class Scanner:
    """Turns lines into blocks. Only the last block can still change."""

    def __init__(self) -> None:
        self.languages: frozenset[str] = frozenset()
        """Those of the fences so far."""
        self._blocks: list[Block] = []
        self._containers: tuple[_Container, ...] = ()
        self._shown = 0  # How many of the containers already hold a block.
        self._open: BlockKind | None = None
        self._gap = False
        self._fence: _Fence | None = None
        self._opener = ""

    def blocks_with(self, unfinished: str) -> list[Block]:
        """The blocks as they would be if the text ended with this line."""
        trial = copy.copy(self)
        trial._blocks = self._blocks.copy()
        if unfinished:
            trial.scan(unfinished)
        return trial._blocks

    def scan(self, line: str) -> None:
        line = self._stay_in_containers(line.removesuffix("\r").expandtabs(TAB_SIZE))
        if self._fence:
            self._scan_fenced(line, self._fence)
            return
        depth = len(self._containers)
        line = self._enter_containers(line)
        if line.strip():
            self._scan_leaf(line)
        elif len(self._containers) > depth:
            self._add(BlockKind.PARAGRAPH, "")
        else:
            self._open, self._gap = None, True

    def _stay_in_containers(self, line: str) -> str:
        for depth, container in enumerate(self._containers):
            if container.indent:
                spaces = len(line) - len(line.lstrip(" "))
                # Models often nest by two spaces, whatever the width of the marker above.
                if spaces >= 2 or spaces == len(line):
                    line = line[min(spaces, container.indent) :]
                    continue
            elif quote := _QUOTE.match(line):
                line = line[quote.end() :]
                continue
            self._containers, self._shown = self._containers[:depth], depth
            self._open = self._fence = None
            break
        return line

    def _enter_containers(self, line: str) -> str:
        while len(self._containers) < MAX_DEPTH:
            if match := _QUOTE.match(line):
                container = _Container(QUOTE_BAR)
            elif (match := _ITEM.match(line)) and not _RULE.match(line):
                marker = match[1] or _BULLETS[len(self._containers) % len(_BULLETS)]
                container = _Container(f"{marker} ", max(match.end(), 2))
                if box := _BOX.match(line, match.end()):
                    number, sign = (
                        f"{marker} " * bool(match[1]),
                        UNTICKED if box[1] == " " else TICKED,
                    )
                    container, match = container._replace(marker=number + sign), box
            else:
                break
            self._containers += (container,)
            self._open = None
            line = line[match.end() :]
        return line

    def _scan_fenced(self, line: str, fence: _Fence) -> None:
        bare = line.strip()
        spaces = len(line) - len(line.lstrip(" "))
        closes = bare.startswith(fence.mark) and not bare.strip(fence.mark[0])
        if closes and spaces < fence.indent + 4:
            self._fence, self._gap = None, True
            return
        line = line[min(spaces, fence.indent) :]
        self._add(BlockKind.CODE, line, language=fence.language, opener=self._opener)
        self._opener = left_open(line, fence.language, self._opener)

    def _scan_leaf(self, line: str) -> None:
        if line[0].isalpha():  # Most lines start so, and none of the patterns below can.
            self._scan_text(line)
        elif fence := _FENCE.match(line):
            self._fence = _Fence(fence[2], len(fence[1]), language_of(fence[3]))
            self.languages |= {self._fence.language}
            self._opener = ""
            self._set_apart()
        elif heading := _HEADING.match(line):
            title = line[heading.end() :].rstrip()
            bare = title.rstrip("#")
            self._set_apart()
            self._add(
                BlockKind.HEADING, bare if bare.endswith(" ") else title, level=len(heading[1])
            )
        elif self._open is BlockKind.PARAGRAPH and (underline := _UNDERLINE.match(line)):
            level = 1 if "=" in underline[1] else 2
            self._blocks[-1] = self._blocks[-1]._replace(kind=BlockKind.HEADING, level=level)
            self._open = None
        elif _RULE.match(line):
            self._add(BlockKind.RULE, "")
        elif self._open is None and line.startswith("    "):
            self._add(BlockKind.CODE, line[4:])
        elif not self._start_table(line):
            self._scan_text(line)

    def _start_table(self, rule: str) -> bool:
        if self._open is not BlockKind.PARAGRAPH or "|" not in rule or not _TABLE_RULE.match(rule):
            return False
        paragraph = self._blocks[-1]
        before, _, header = paragraph.text.rpartition("\n")
        if len(cells_of(header)) != len(cells_of(rule)):
            return False
        if before:
            self._blocks[-1] = paragraph._replace(text=before)
            self._set_apart()
            self._add(BlockKind.TABLE, f"{header}\n{rule}")
        else:
            self._blocks[-1] = paragraph._replace(kind=BlockKind.TABLE, text=f"{header}\n{rule}")
        self._open = BlockKind.TABLE
        return True

    def _scan_text(self, line: str) -> None:
        line = line.strip()
        if self._open is BlockKind.TABLE and "|" in line:
            header, rule, *rows = self._blocks[-1].text.split("\n")
            if len(rows) == MAX_TABLE_ROWS:
                self._set_apart()
                self._add(BlockKind.TABLE, f"{header}\n{rule}")
                self._open = BlockKind.TABLE
            self._extend(line)
        elif (
            self._open is BlockKind.PARAGRAPH and len(self._blocks[-1].text + line) < MAX_PARAGRAPH
        ):
            self._extend(line)
        else:
            start = 0
            while (end := start + MAX_PARAGRAPH) < len(line):
                end = (
                    line.rfind(". ", start, end) + 1 or line.rfind(" ", start + 1, end) + 1
                ) or end
                self._add(BlockKind.PARAGRAPH, line[start:end].strip())
                start = end
            self._add(BlockKind.PARAGRAPH, line[start:].strip())
            self._open = BlockKind.PARAGRAPH

    def _extend(self, line: str) -> None:
        last = self._blocks[-1]
        self._blocks[-1] = last._replace(text=f"{last.text}\n{line}")

    def _set_apart(self) -> None:
        """Ask for a blank line next, unless the next block is the first in its item or quote."""
        self._open = None
        self._gap |= self._shown == len(self._containers)

    def _add(
        self, kind: BlockKind, text: str, *, level: int = 0, language: str = "", opener: str = ""
    ) -> None:
        old = new = ""
        if self._containers:
            markers = [container.marker for container in self._containers]
            old, new = hanging("".join(markers[: self._shown])), "".join(markers[self._shown :])
        if self._gap and self._blocks:
            self._blocks.append(Block(BlockKind.GAP, "", old))
        self._blocks.append(Block(kind, text, old + new, level, language, opener))
        self._shown, self._open, self._gap = len(self._containers), None, False
