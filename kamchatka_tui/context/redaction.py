"""Taking an item's text out of a log: the one change that is not an appended event."""

from collections.abc import Sequence

from kamchatka_tui.context.content import Content, Text, calls_of, words_of
from kamchatka_tui.context.events import Action, Added, Change, Edited, Event, Noticed, Probed
from kamchatka_tui.context.items import Actor, Entry, Item, Kind, Standing, State
from kamchatka_tui.errors import RefusedError

TOMBSTONE = "[redacted]"
_QUOTED = 16


def redacted(events: Sequence[Event], item: Item) -> list[Event]:
    """The same events with a tombstone for each version of an item, and one more that says so."""
    if item.kind is Kind.SYSTEM:
        raise RefusedError(f"#{item.id} is the system instruction. You can revise it.")
    standing = Standing(state=State.DROPPED, held_by=Actor.USER, version=item.version)
    record = Edited(
        seq=len(events) + 1,
        by=Actor.USER,
        action=Action.REDACT,
        changes=(Change(id=item.id, to=standing),),
    )
    return [*(_without(event, item) for event in events), record]


def _without(event: Event, item: Item) -> Event:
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
        case Probed() if event.as_of >= item.born:
            # A probe's answer may repeat the text, and is no item that could be redacted in turn.
            return event.model_copy(update={"question": "", "answer": TOMBSTONE})
        case Noticed() if event.seq > item.born and _quotes(event.text, item):
            return event.model_copy(update={"text": TOMBSTONE})
        case _:
            return event


def _quotes(text: str, item: Item) -> bool:
    """Whether a notice shows how the item begins, as a list of the largest items does."""
    openings = (" ".join(words_of(v.content).split())[:_QUOTED] for v in item.versions)
    return any(opening and opening in text for opening in openings)


def _entry(entry: Entry) -> Entry:
    result = entry.result
    if result:
        change = result.change and result.change.model_copy(update={"diff": ""})
        result = result.model_copy(update={"summary": "", "change": change})
    update = {"content": _content(entry.content), "result": result, "payload": None}
    return entry.model_copy(update=update)


def _content(content: Content) -> Content:
    """A tombstone, and the bare calls that results still refer to."""
    bare = {"arguments": "{}", "seal": None}
    return (Text(text=TOMBSTONE), *(call.model_copy(update=bare) for call in calls_of(content)))
