"""Events in words."""

from typing import NamedTuple, assert_never

from kamchatka_tui.context import events as ev
from kamchatka_tui.context.content import Content, reasoning_of, words_of
from kamchatka_tui.context.events import Action, Edited, Event, Usage
from kamchatka_tui.context.fold import Context
from kamchatka_tui.context.items import Actor, Finish, Item
from kamchatka_tui.context.phrases import counted, numbers, one_line
from kamchatka_tui.context.visibility import is_hidden
from kamchatka_tui.views.items import ENDINGS, gist

_PAST = {
    Action.PIN: "pinned",
    Action.UNPIN: "unpinned",
    Action.DROP: "dropped",
    Action.ELIDE: "elided",
    Action.RESTORE: "restored",
    Action.REVISE: "revised",
    Action.FOLD: "folded",
    Action.ADD: "added",
    Action.FORGET: "forgot",
    Action.COMPACT: "compacted",
    Action.REWIND: "rewound",
    Action.REDACT: "redacted",
    Action.UNDO: "undid",
    Action.REDO: "redid",
}


class Rewording(NamedTuple):
    """An item's text on either side of an edit."""

    item: Item
    was: str
    now: str


def rewordings(context: Context, event: Edited, viewer: Actor = Actor.USER) -> list[Rewording]:
    """The texts that an edit replaced, as far as the viewer may read them."""
    found = []
    for change in event.changes:
        item, before = context[change.id], context.history.before(event, change.id)
        if before is None or before.version == change.to.version:
            continue
        if viewer is Actor.USER or not _is_withdrawn(context, item, before.version):
            old, new = (item.versions[v - 1].content for v in (before.version, change.to.version))
            found.append(Rewording(item, *differing_texts(old, new)))
    return found


def differing_texts(old: Content, new: Content) -> tuple[str, str]:
    """The words of two versions, or their reasoning if that is all that differs."""
    part = words_of if words_of(old) != words_of(new) else reasoning_of
    return part(old), part(new)


def deed(context: Context, event: Edited) -> str:
    """What an edit did, without who did it: `revised item 2, 24 → 47 tokens`."""
    verb = _PAST[event.action]
    if event.reverses:
        other = context.history.steps[event.reverses].event
        verb += f" the {other.by}'s {other.action} of"
    changed = [change.id for change in event.changes]
    if len(changed) == 1 and (tokens := event.changes[0].tokens):
        return f"{verb} item {changed[0]}, {tokens[0]:,} → {tokens[1]:,} tokens"
    what = [numbers(changed, most=6)] if changed else []
    if event.files:
        what.append(counted(len(event.files.paths), "file"))
    said = " and ".join(what)
    if event.added:
        said = f"{said} into #{event.added.id}" if said else f"#{event.added.id}"
    return f"{verb} {said}"


def edit_in_full(context: Context, event: Edited, viewer: Actor, most: int | None = None) -> str:
    """An edit with who made it, why, and what the text used to say, cut to `most` characters."""
    lines = [f"{event.by} {deed(context, event)}"]
    # A reason often quotes the text, so it is hidden along with it.
    if event.reason and (viewer is Actor.USER or not _touches_hidden(context, event)):
        lines.append(f"why: {one_line(event.reason, most) if most else event.reason}")
    lines += [
        f'was: "{one_line(change.was, most) if most else change.was}"'
        for change in rewordings(context, event, viewer)
    ]
    return "\n".join(lines)


def usage_in_brief(usage: Usage, cost: float | None) -> str:
    """Tokens in and out, with the cache's share and the cost where they are known."""
    parts = [f"{usage.input:,} in", f"{usage.output:,} out"]
    if usage.cached and usage.input:
        parts.append(f"{usage.cached / usage.input:.0%} cached")
    if cost is not None:
        parts.append(f"${cost:.4f}")
    return " · ".join(parts)


def describe(context: Context, event: Event) -> str:  # noqa: C901 - one flat case for each event
    """An event in a line, or a few for an edit, as the user sees it."""
    match event:
        case ev.Started():
            return f"session {event.id} began" + (f", from {event.parent}" if event.parent else "")
        case ev.Added():
            item = context[event.item.id]
            return f"#{item.id} {item.label}: {gist(context, item)}"
        case ev.Edited():
            return edit_in_full(context, event, Actor.USER, most=200)
        case ev.Requested():
            return f"request {event.number} · ~{event.estimate:,} tokens to {event.model}"
        case ev.Replied():
            return _reply(event)
        case ev.Probed():
            return _probe(event)
        case ev.ToolsChanged():
            return f"tools: {', '.join(tool.name for tool in event.tools) or 'none'}"
        case ev.ModelChanged():
            window = f"{event.window:,} tokens" if event.window else "unknown"
            return f"model {event.model}, window {window}"
        case ev.FilesChecked():
            sides = ((event.changed, "stale"), (event.unchanged, "current again"))
            return "; ".join(f"{numbers(ids)} {how}" for ids, how in sides if ids)
        case ev.SealsRefused():
            return f"the provider refused the signed reasoning of {numbers(event.ids)}"
        case ev.Checkpointed():
            return f"checkpoint {event.tree[:8]} {event.moment} a call of #{event.turn}"
        case ev.Noticed():
            return event.text
        case _:
            assert_never(event)


def items_of(event: Event) -> tuple[int, ...]:
    """The items that an event concerns."""
    match event:
        case ev.Added():
            return (event.item.id,)
        case ev.Edited() | ev.SealsRefused():
            return event.ids
        case ev.FilesChecked():
            return event.changed + event.unchanged
        case ev.Checkpointed():
            return (event.turn,)
        case _:
            return ()


def _reply(event: ev.Replied) -> str:
    parts = [f"reply {event.number}", f"{event.seconds:.1f} s"]
    if event.usage:
        parts.append(usage_in_brief(event.usage, event.cost))
    if event.finish is not Finish.COMPLETE:
        parts.append(ENDINGS[event.finish])
    return " · ".join(parts)


def _probe(event: ev.Probed) -> str:
    without = f" without {numbers(event.without, most=3)}" if event.without else ""
    usage = f" · {usage_in_brief(event.usage, event.cost)}" if event.usage else ""
    return f"probe ({event.purpose}){without}{usage}"


def _is_withdrawn(context: Context, item: Item, version: int) -> bool:
    return is_hidden(context, item) or version in item.withdrawn


def _touches_hidden(context: Context, event: Edited) -> bool:
    items = map(context.__getitem__, event.ids)
    return any(is_hidden(context, item) or item.withdrawn for item in items)
