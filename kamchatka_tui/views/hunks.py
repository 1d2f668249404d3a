"""Changes to files, taken apart for showing, and in words."""

from collections.abc import Sequence
from typing import NamedTuple

from kamchatka_tui.context.phrases import counted
from kamchatka_tui.patterns import lazy_pattern

_HUNK = lazy_pattern(r"(?m)^(@@ -(\d+)\S* \+(\d+)\S* @@.*)\n((?:[-+ \\].*\n?)*)")


class Hunk(NamedTuple):
    """A part of a unified diff. Each of its lines begins with its sign."""

    header: str
    old_start: int
    new_start: int
    lines: Sequence[str]

    @property
    def text(self) -> str:
        """The hunk as a diff has it."""
        return "\n".join((self.header, *self.lines))

    def likeness(self, other: "Hunk") -> tuple[int, int]:
        """How many changed lines two hunks share, and how many lines of any kind."""
        shared = set(self.lines).intersection(other.lines)
        return sum(line[0] in "+-" for line in shared), len(shared)


class FileDiff(NamedTuple):
    """The change to one file. `note` says what its hunks do not, such as that it is new."""

    path: str
    added: int
    removed: int
    note: str
    hunks: Sequence[Hunk]

    @property
    def heading(self) -> str:
        """Its name, counts and note on one line."""
        parts = (self.path, line_totals(self.added, self.removed), self.note)
        return "  ".join(filter(None, parts))


def hunks_in(diff: str) -> list[Hunk]:
    """The hunks of one file's unified diff."""
    return [
        Hunk(header, int(old), int(new), body.removesuffix("\n").split("\n"))
        for header, old, new, body in _HUNK.findall(diff)
    ]


def line_totals(added: int, removed: int) -> str:
    """As in `+3 -1`, with no zeros."""
    return " ".join(f"{sign}{count:,}" for sign, count in (("+", added), ("-", removed)) if count)


def totals_of(files: Sequence[FileDiff]) -> str:
    """As in `2 files +3 -1`."""
    lines = line_totals(sum(file.added for file in files), sum(file.removed for file in files))
    return f"{counted(len(files), 'file')} {lines}".rstrip()
