"""What the model has read of files: whether it is all, out of date or repeated."""

from collections.abc import Iterator

from kamchatka_tui.context.context import Context
from kamchatka_tui.context.items import Actor, FileRead, Item, Origin


def staleness(context: Context, item: Item) -> str | None:
    """Why a read is stale: its file has changed, or a later read covers it. Else None."""
    read = item.entry.read
    if read is None or (item.version > 1 and item.author is Actor.PROGRAM):
        return None  # The program revises an instruction file when it has changed.
    if item.changed_on_disk:
        return "the file has changed"
    for number in reversed(context.reads[read.path]):
        if number <= item.id:
            break
        later = context[number]
        other = later.entry.read
        if other is not None and _covers(other, read) and _sent_as_read(context, later):
            return f"read again in #{number}"
    return None


def _covers(one: FileRead, other: FileRead) -> bool:
    first, last = one.pages or (one.first, one.last)
    other_first, other_last = other.pages or (other.first, other.last)
    return first <= other_first and last >= other_last


def _sent_as_read(context: Context, item: Item) -> bool:
    cut = item.entry.payload is not None
    return context.effective_state(item).is_sent_whole and item.version == 1 and not cut


def given_encoding(context: Context, name: str, digest: str) -> str | None:
    """The encoding that the model gave for a file, which holds until something else changes it."""
    if context.digests.get(name) != digest:
        return None
    return next((encoding for path, encoding in _encodings(context) if path == name), None)


def given_encodings(context: Context) -> dict[str, str]:
    """The encodings that the model gave, for the files as it last saw them."""
    latest = dict(reversed([*_encodings(context)]))
    return {name: encoding for name, encoding in latest.items() if encoding}


def _encodings(context: Context) -> Iterator[tuple[str, str | None]]:
    """Those of each read and change of a file as the model last saw it, the latest first."""
    for item in reversed(context):
        touched = item.entry.read or (item.entry.result and item.entry.result.change)
        if touched and touched.digest == context.digests.get(touched.path):
            yield touched.path, touched.encoding


def first_unseen_line(context: Context, name: str, lines: int) -> int | None:
    """A line that the model has not been shown of a file that now has so many, if there is one.

    It has seen a file that it wrote, or read to the end, and has only edited since.
    """
    digest, ranges = context.digests.get(name), list[tuple[int, int]]()
    missing = None
    for item in reversed(context):
        entry = item.entry
        change = entry.result.change if entry.result else None
        if (touched := entry.read or change) is None or touched.path != name or entry.payload:
            continue
        if not touched.digest or digest not in (None, touched.digest):
            break  # Something else changed the file after this, or may have.
        digest = touched.digest
        if change and entry.label == "write":
            return None
        if change or entry.origin is Origin.HOOK:
            missing = missing or _first_gap(ranges)
            lines -= _growth(change.diff if change else item.text)
            digest, ranges = None, []
        elif entry.read:
            ranges.append((entry.read.first, entry.read.last))
            if _first_gap(ranges) > lines:
                return None
    return missing or _first_gap(ranges)


def _first_gap(ranges: list[tuple[int, int]]) -> int:
    gap = 1
    for first, last in sorted(ranges):
        if first <= gap:
            gap = max(gap, last + 1)
    return gap


def _growth(diff: str) -> int:
    signs = [line[:1] for line in diff.partition("\n@@")[2].split("\n")]
    return signs.count("+") - signs.count("-")
