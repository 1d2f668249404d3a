"""Items whose text has passed between a thread and its subagent."""

from collections.abc import Iterator, Sequence

from kamchatka_tui.agent.thread import Thread
from kamchatka_tui.context.content import words_of
from kamchatka_tui.context.items import Item, Kind, Origin


def linked_items(
    thread: Thread, item: Item, others: Sequence[Thread]
) -> Iterator[tuple[Thread, Item]]:
    """What holds an item's text in other threads: its copies, a task, or a subagent's answer."""
    if link := thread.parent:
        parent = link.thread
        for original in parent.session.context:
            if _are_linked(thread, original, item):
                if not original.redacted:
                    yield parent, original
                siblings = [other for other in others if other is not parent]
                yield from linked_items(parent, original, siblings)
        return
    for child in others:
        linked = (copy for copy in child.session.context if _are_linked(child, item, copy))
        yield from ((child, copy) for copy in linked if not copy.redacted)


def _are_linked(child: Thread, in_parent: Item, in_child: Item) -> bool:
    if child.parent is None:
        return False
    call, result = child.parent.started.ref, in_parent.entry.result
    if in_child.entry.copy_of:
        return in_child.entry.copy_of[0] == in_parent.id
    if in_child.origin is Origin.TASK:
        return in_parent.id == call.turn
    if result is None or result.ref != call or in_child.kind is not Kind.ASSISTANT:
        return False
    whole = child.parent.thread.session.whole_output(in_parent)
    answers = {whole, *(words_of(version.content) for version in in_parent.versions)}
    return any(words_of(version.content) in answers for version in in_child.versions)
