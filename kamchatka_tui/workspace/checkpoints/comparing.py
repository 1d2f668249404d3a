"""What differs between two checkpoints."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from kamchatka_tui.workspace.checkpoints.entries import (
    Entry,
    File,
    Folder,
    LeftOut,
    Reason,
    git_mode,
)
from kamchatka_tui.workspace.checkpoints.reading import Reader


class ChangeKind(StrEnum):
    """What became of a path. It is `UNKNOWN` if one side left out what the other holds."""

    ADDED = "added"
    CHANGED = "changed"
    DELETED = "deleted"
    UNKNOWN = "unknown"


class PathChange(NamedTuple):
    """One path that differs. With a reason in `beyond_reach`, it cannot be shown or put back."""

    path: str
    kind: ChangeKind
    beyond_reach: Reason | None = None


class Difference(NamedTuple):
    """What two checkpoints say of one path."""

    path: str
    old: Entry | None
    new: Entry | None

    def change(self) -> PathChange:
        """What became of the path."""
        left_out = [entry for entry in (self.old, self.new) if isinstance(entry, LeftOut)]
        if self.old is None:
            kind = ChangeKind.ADDED
        elif self.new is None:
            kind = ChangeKind.DELETED
        else:
            kind = ChangeKind.UNKNOWN if len(left_out) == 1 else ChangeKind.CHANGED
        return PathChange(self.path, kind, left_out[0].reason if left_out else None)


def alike(old: Entry | None, new: Entry | None) -> bool:
    """Whether no difference is known, leaving aside what is in a folder."""
    if isinstance(old, File) and isinstance(new, File):
        exact = old.exact and new.exact
        same_mode = old.mode == new.mode if exact else git_mode(old) == git_mode(new)
        return old.blob == new.blob and same_mode
    if isinstance(old, Folder) and isinstance(new, Folder):
        return old.mode == new.mode or None in (old.mode, new.mode)
    if isinstance(old, LeftOut) and isinstance(new, LeftOut):
        return (old.size, old.mtime_ns) == (new.size, new.mtime_ns) or None in (old.size, new.size)
    return old is new


def differences(reader: Reader, a: str, b: str) -> list[Difference]:
    """Every path that differs, in order. A folder is named only if its files do not imply it."""
    old_root, new_root = reader.root(a), reader.root(b)
    # Format 1 says nothing of empty folders or of git's own data.
    complete = None not in (old_root.mode, new_root.mode)
    unnamed = {Reason.EXCLUDED} if complete else {Reason.EXCLUDED, Reason.REPOSITORY}
    found, waiting = [], [Difference("", old_root, new_root)]
    while waiting:
        _, old, new = pair = waiting.pop()
        if any(isinstance(entry, LeftOut) and entry.reason in unnamed for entry in (old, new)):
            continue
        if isinstance(old, Folder) or isinstance(new, Folder):
            inside = list(_inside(reader, pair))
            waiting += inside
            if None in (old, new) and (rest := reader.listing(old or new).rest):
                # An ignored folder came or went, of which only the included files are known.
                old, new = old and rest, new and rest
            elif not complete or (inside and type(old) is not type(new)):
                continue
        if not alike(old, new):
            found.append(Difference(pair.path, old, new))
    return sorted(found, key=lambda difference: difference.path)


def _inside(reader: Reader, folder: Difference) -> Iterator[Difference]:
    before, after = reader.listing(folder.old), reader.listing(folder.new)
    for name in before.entries.keys() | after.entries.keys():
        if (old := before.get(name)) != (new := after.get(name)):
            yield Difference(folder.path + name, old, new)
