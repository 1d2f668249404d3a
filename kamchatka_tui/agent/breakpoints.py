"""Breakpoints: selectors that are tried on each new item before the model is sent it."""

from typing import NamedTuple

from kamchatka_tui.agent.thread import Thread
from kamchatka_tui.context.items import Item, Kind
from kamchatka_tui.context.selectors import Scope, Selector


class Breakpoint(NamedTuple):
    """A selector, and the text that the user typed for it."""

    text: str
    selector: Selector

    @property
    def names_numbers(self) -> bool:
        """If so it stays in its thread, since the numbers mean other items in any other."""
        return self.selector.highest is not None


class Breakpoints:
    """One thread's breakpoints. Each is tried once on each item that joins after it was set."""

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._next_to_try: dict[Breakpoint, int] = {}

    def all(self) -> list[Breakpoint]:
        """In the order that they were set."""
        return list(self._next_to_try)

    def add(self, point: Breakpoint) -> None:
        """Set a breakpoint, unless one with its text is set."""
        if all(other.text != point.text for other in self._next_to_try):
            self._next_to_try[point] = self._thread.session.context.next_id

    def remove(self, text: str) -> None:
        """Remove the breakpoint with this text, if there is one."""
        self._next_to_try = {p: n for p, n in self._next_to_try.items() if p.text != text}

    def inherit(self, other: "Breakpoints") -> None:
        """Set those of another thread's that mean the same here."""
        for point in other.all():
            if not point.names_numbers:
                self.add(point)

    def new_matches(self) -> dict[str, list[int]]:
        """The items that each breakpoint matches, of those that have joined since it was tried."""
        session, found = self._thread.session, {}
        scope = Scope(session.context, session.meter.counter)
        for point, first in self._next_to_try.items():
            items = map(session.context.__getitem__, range(first, session.context.next_id))
            if ids := [
                i.id for i in items if self._is_news(i) and point.selector.matches(scope, i)
            ]:
                found[point.text] = ids
        self.skip_new_items()
        return found

    def skip_new_items(self) -> None:
        """Try no breakpoint on the items that have joined so far."""
        self._next_to_try = dict.fromkeys(self._next_to_try, self._thread.session.context.next_id)

    def _is_news(self, item: Item) -> bool:
        """Whether the next request would be the first to show an item to a model.

        An answer is none: it ended its run, and would only hold up the user's next message.
        """
        context = self._thread.session.context
        if item.kind is Kind.SYSTEM or (item.kind is Kind.ASSISTANT and not item.calls):
            return False
        if not context.effective_state(item).is_sent_whole:
            return False
        if item.entry.copy_of and (link := self._thread.parent):
            context = link.thread.session.context
            item = context[item.entry.copy_of[0]]
        return item.added_seq > context.updates.last_request
