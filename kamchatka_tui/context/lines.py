"""An item's text as lines, which are numbered from 1."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from kamchatka_tui.context.items import Item
from kamchatka_tui.context.planning import rewritten


def item_lines(item: Item) -> list[str]:
    """The lines of an item's words. A line break at the end begins no other."""
    return item.text.removesuffix("\n").split("\n")


def without_lines(item: Item, gone: Collection[int]) -> Item:
    """The item as if it had never held some lines, so with no sign of a revision.

    In a read they are left blank, since its lines are sent with their numbers in the file.
    """
    numbered = enumerate(item_lines(item), 1)
    if item.entry.read:
        kept = ["" if number in gone else line for number, line in numbered]
    else:
        kept = [line for number, line in numbered if number not in gone]
    ending = "\n" if item.text.endswith("\n") else ""
    versions = [*item.versions]
    content = rewritten(item.content, "text", "\n".join(kept) + ending)
    versions[item.version - 1] = versions[item.version - 1]._replace(content=content)
    return replace(item, versions=tuple(versions))


def find_line(wanted: str, lines: Sequence[str], near: int) -> int | None:
    """The number of the line that reads the same, indentation aside. Of several, the nearest."""
    same = (number for number, line in enumerate(lines, 1) if line.strip() == wanted.strip())
    return min(same, key=lambda number: abs(number - near), default=None)
