"""Taking an item's text out of a log: the one change that is not an appended event."""

from collections.abc import Sequence

from kamchatka_tui.context.content import Content, Text, calls_of
from kamchatka_tui.context.events import (
    Action,
    Added,
    Answered,
    Change,
    Edited,
    Event,
    Noticed,
    Paused,
    Probed,
)
from kamchatka_tui.context.items import Actor, Entry, Item, ItemStatus, Kind, State
from kamchatka_tui.context.quotes import TOMBSTONE, Quotes
from kamchatka_tui.errors import RefusedError


def redacted(events: Sequence[Event], item: Item, quotes: Quotes | None = None) -> list[Event]:
    """The same events with a tombstone for each version of an item, and one more that says so.

    Any quotation of it that is in no other item goes too.
    """
    if item.kind is Kind.SYSTEM:
        raise RefusedError(f"#{item.id} is the system instruction. You can revise it.")
    status = ItemStatus(state=State.DROPPED, held_by=Actor.USER, version=item.version)
    record = Edited(
        seq=len(events) + 1,
        by=Actor.USER,
        action=Action.REDACT,
        changes=(Change(id=item.id, to=status),),
    )
    quotes = quotes or Quotes(item)
    return [*(_without(event, item, quotes) for event in events), record]


def _without(event: Event, item: Item, quotes: Quotes) -> Event:
    match event:
        case Added() if event.item.id == item.id:
            return event.model_copy(update={"item": _entry(event.item)})
        case Edited() if item.id in event.ids:
            added = event.added
            changes = tuple(
                change.model_copy(update={"content": _content(change.content)})
                if change.id == item.id and change.content is not None
                else change
                for change in event.changes
            )
            if added and added.id == item.id:
                added = _entry(added)
            # The reason for an edit often quotes the text.
            return event.model_copy(update={"changes": changes, "added": added, "reason": ""})
        case Probed() if event.as_of >= item.added_seq:
            # A probe's answer may repeat the text, and is no item that could be redacted in turn.
            return event.model_copy(update={"question": "", "answer": TOMBSTONE})
        case Probed():
            return _unquoted(event, quotes, "question", "answer")
        case Edited():
            return _unquoted(event, quotes, "reason")
        case Noticed():
            return _unquoted(event, quotes, "text")
        case Paused() if item.id in event.ids:
            # A selector that matched the item may quote any part of it.
            return event.model_copy(update={"selectors": (TOMBSTONE,)})
        case Answered():
            return _answer(event, item, quotes)
        case _:
            return event


def _unquoted(event: Event, quotes: Quotes, *fields: str) -> Event:
    return event.model_copy(update={name: quotes.erase(getattr(event, name)) for name in fields})


def _answer(event: Answered, item: Item, quotes: Quotes) -> Event:
    """A question is made from a turn's call, and the reason for a no becomes the call's result."""
    update: dict[str, object] = {"rules": tuple(map(quotes.erase, event.rules))}
    result = item.entry.result
    if event.turn == item.id and event.subject:
        update["subject"] = TOMBSTONE
    if result and (result.turn, result.call) == (event.turn, event.call) and event.message:
        update["message"] = TOMBSTONE
    fields = ("question", "subject", "option", "message")
    return _unquoted(event.model_copy(update=update), quotes, *fields)


def _entry(entry: Entry) -> Entry:
    result = entry.result
    if result:
        change = result.change and result.change.model_copy(update={"diff": ""})
        result = result.model_copy(update={"summary": "", "change": change, "files": None})
    update = {"content": _content(entry.content), "result": result, "payload": None}
    return entry.model_copy(update=update)


def _content(content: Content) -> Content:
    """A tombstone, and the bare calls that results still refer to."""
    bare = {"arguments": "{}", "seal": None}
    return (Text(text=TOMBSTONE), *(call.model_copy(update=bare) for call in calls_of(content)))
