"""File reads that are out of date or repeated."""

from kamchatka_tui.context.context import Context
from kamchatka_tui.context.items import Actor, Item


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
        covers = other is not None and other.first <= read.first and other.last >= read.last
        if covers and _sent_as_read(context, later):
            return f"read again in #{number}"
    return None


def _sent_as_read(context: Context, item: Item) -> bool:
    cut = item.entry.payload is not None
    return context.effective_state(item).is_sent_whole and item.version == 1 and not cut
