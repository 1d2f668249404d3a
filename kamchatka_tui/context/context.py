"""The context: what a log's events add up to."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from functools import cache
from operator import attrgetter
from typing import Any

from kamchatka_tui.context.content import Call, ToolSpec
from kamchatka_tui.context.events import (
    Action,
    Added,
    Briefed,
    Change,
    Edited,
    Event,
    FilesChecked,
    Reminded,
    Requested,
    SealsRefused,
    SubagentStarted,
    ToolsChanged,
)
from kamchatka_tui.context.fates import Fates
from kamchatka_tui.context.history import AppliedEdit, History
from kamchatka_tui.context.items import (
    Actor,
    CallRef,
    Entry,
    Item,
    ItemStatus,
    Kind,
    State,
    Version,
)
from kamchatka_tui.context.messages import Request, RequestTarget
from kamchatka_tui.context.updates import Updates
from kamchatka_tui.errors import EditError

_fields = attrgetter(*(field.name for field in fields(Item) if field.init))


class Context:
    """The items in order. It changes only through `apply`, which checks no rules."""

    def __init__(self) -> None:
        self.seq = 0
        """The last event applied."""
        self.revision = 0
        """The last event that changed an item or the tools."""
        self.order: list[int] = []
        self.tools: tuple[ToolSpec, ...] = ()
        self.tools_off: tuple[str, ...] = ()
        """The tools that the user has turned off. `server__*` is all of a server's."""
        self.history = History()
        self.fates = Fates()
        self.digests: dict[str, str] = {}
        """Each file's digest when the model last read or wrote it."""
        self.reads: dict[str, tuple[int, ...]] = {}
        """The items that read each file, oldest first."""
        self.subagents: dict[CallRef, SubagentStarted] = {}
        """The subagents that calls have started, oldest first."""
        self.last_user_message: int | None = None
        self.run_began = 0
        """The last event of the model's work before the latest user message."""
        self.updates = Updates()
        self.requests: dict[RequestTarget, Request] = {}
        """Those that have been built of it. Snapshots share them, until either one changes."""
        self.beginnings: dict[RequestTarget, Any] = {}
        """The work on those requests that still holds while items are added at the end."""
        self._last_work = 0
        self._items: dict[int, Item] = {}
        self._positions: dict[int, int] = {}
        self._results: dict[int, tuple[Item, ...]] = {}

    def __len__(self) -> int:
        return len(self.order)

    def __iter__(self) -> Iterator[Item]:
        return map(self._items.__getitem__, self.order)

    def __reversed__(self) -> Iterator[Item]:
        return map(self._items.__getitem__, reversed(self.order))

    def __contains__(self, number: object) -> bool:
        return number in self._items

    def __getitem__(self, number: int) -> Item:
        try:
            return self._items[number]
        except KeyError:
            raise EditError(
                f"There is no item {number}. Give a number from 1 to {len(self)}."
            ) from None

    @property
    def next_id(self) -> int:
        """The number that the next item gets."""
        return len(self._items) + 1

    def position(self, number: int) -> int:
        """An item's index in the order."""
        return self._positions[number]

    def results(self, turn: Item) -> tuple[Item, ...]:
        """The results that a turn's calls have had, in call order."""
        return self._results.get(turn.entry.id, ())

    def result_of(self, call: CallRef) -> Item | None:
        """A call's result, if it has had one."""
        results = self._results.get(call.turn, ())
        return next((item for item in results if _call_index(item) == call.call), None)

    def turn_of(self, item: Item) -> Item | None:
        """The turn whose call a result answers."""
        return self._items[item.entry.result.turn] if item.entry.result else None

    def call_of(self, item: Item) -> Call | None:
        """The call that a result answers."""
        info = item.entry.result
        return self._items[info.turn].calls[info.call] if info else None

    def partners(self, item: Item) -> tuple[Item, ...]:
        """A turn's results, or a result's turn."""
        turn = self.turn_of(item)
        return (turn,) if turn else self.results(item)

    def left_out_with(self, item: Item) -> Item | None:
        """The dropped turn that keeps this result out of the request."""
        turn = self.turn_of(item)
        return turn if turn and turn.state is State.DROPPED else None

    def effective_state(self, item: Item) -> State:
        """The item's state, counting a result as dropped when its turn is."""
        return State.DROPPED if self.left_out_with(item) else item.state

    def snapshot(self) -> "Context":
        """A copy that later events do not change, so a worker thread may read it."""
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | dict | History | Fates | Updates):
                setattr(other, name, value.copy())
        other.requests = self.requests
        return other

    def after(self, *events: Event) -> "Context":
        """The context that these events would leave. This one is not changed."""
        other = self.snapshot()
        for event in events:
            other.apply(event)
        return other

    def share_items(self, later: "Context") -> None:
        """Reuse a later context's equal items, whose sizes and messages are already memoised."""
        for number, item in self._items.items():
            if _fields(same := later[number]) == _fields(item):
                self._put(same)

    def supposing(self, items: Iterable[Item]) -> "Context":
        """A copy in which these stand for the items of the same numbers, as no event could do."""
        other = self.snapshot()
        for item in items:
            other._put(item)
        other.requests, other.beginnings = {}, {}
        return other

    def apply(self, event: Event) -> None:
        """Bring the context up to date with one more event."""
        self.seq = event.seq
        match event:
            case Added():
                self._add(event.item, event, reason="")
            case Edited():
                self._edit(event)
            case ToolsChanged():
                self.tools, self.tools_off = event.tools, event.off or ()
            case FilesChecked():
                for number in (*event.changed, *event.unchanged):
                    self._put(replace(self[number], changed_on_disk=number in event.changed))
            case SealsRefused():
                for number in event.ids:
                    self._put(replace(self[number], seal_refused=True))
            case SubagentStarted():
                self._add_subagent(event)
            case Briefed():
                self.updates.brief(event, begun=bool(self._last_work))
            case Reminded():
                self.updates.remind(event)
            case Requested():
                self.updates.last_request = event.seq
                return
            case _:
                return
        self._forget_requests(event)

    def _forget_requests(self, event: Event) -> None:
        self.revision, self.requests = event.seq, {}
        if not (isinstance(event, Added) and event.item.id == self.order[-1]):
            self.beginnings = {}

    def _add(self, entry: Entry, event: Added | Edited, reason: str) -> None:
        if entry.id != self.next_id:
            raise EditError(f"Item {entry.id} is out of sequence: {self.next_id} comes next.")
        status = _first_status(entry.state, event.by, entry.note is not None)
        version = Version(entry.content, event.by, event.at, reason)
        item = Item(entry, status, (version,), added_seq=event.seq, by=event.by, reason=reason)
        place = self._place_for(entry)
        self._put(item)
        self.order.insert(place, entry.id)
        for index in range(place, len(self.order)):
            self._positions[self.order[index]] = index
        self._index(item)
        self.updates.place_before(item)

    def _add_subagent(self, event: SubagentStarted) -> None:
        if not 0 <= event.call < len(self[event.turn].calls):
            raise EditError(f"A subagent is recorded for a call that #{event.turn} did not make.")
        self.subagents[event.ref] = event

    def _place_for(self, entry: Entry) -> int:
        if entry.result:
            turn = self[entry.result.turn]
            if not 0 <= entry.result.call < len(turn.calls):
                raise EditError(f"Item {entry.id} answers a call that #{turn.id} did not make.")
            earlier = sum(_call_index(other) < entry.result.call for other in self.results(turn))
            return self.position(turn.id) + 1 + earlier
        if entry.sources:
            first = self[min(entry.sources, key=self.position)]
            # Nothing may come between a turn and its results.
            if owner := self.turn_of(first):
                return self.position(owner.id) + 1 + len(self.results(owner))
            return self.position(first.id)
        return len(self.order)

    def _index(self, item: Item) -> None:
        entry = item.entry
        if entry.read:
            self.reads[entry.read.path] = (*self.reads.get(entry.read.path, ()), entry.id)
        self._note_digest(entry)
        if entry.kind is Kind.USER:
            self.last_user_message = entry.id
            self.run_began = self._last_work
        elif entry.kind in (Kind.ASSISTANT, Kind.RESULT):
            self._last_work = item.added_seq

    def _put(self, item: Item) -> None:
        self._items[item.id] = item
        if info := item.entry.result:
            others = (other for other in self._results.get(info.turn, ()) if other.id != item.id)
            self._results[info.turn] = tuple(sorted((*others, item), key=_call_index))

    def _edit(self, event: Edited) -> None:
        before = {change.id: self[change.id].status for change in event.changes}
        for change in event.changes:
            self._put(_changed(self[change.id], change, event))
        if event.added:
            self._add(event.added, event, event.reason)
            before[event.added.id] = ItemStatus(state=State.DROPPED, held_by=event.by)
        after = {number: self[number].status for number in before}
        self.history.record(applied := AppliedEdit(event, before, after))
        cause = self.history.edits[event.reverses or event.seq]
        self.fates.record(applied, cause.event, self.position)
        self.updates.announce(event, cause, [tool.name for tool in self.tools])
        if cause.event.action is Action.REWIND:
            paths = {path for number in before if (path := self[number].path)}
            self._recall_digests(paths.union(event.files.paths if event.files else ()))

    def _recall_digests(self, paths: set[str]) -> None:
        """After a rewind the model knows these files only as the items that are left show them."""
        self.digests = {path: each for path, each in self.digests.items() if path not in paths}
        for item in self._items.values() if paths else ():
            if item.path in paths and self.effective_state(item) != State.DROPPED:
                self._note_digest(item.entry)

    def _note_digest(self, entry: Entry) -> None:
        touched = entry.read or (entry.result and entry.result.change)
        if touched and touched.digest:
            self.digests[touched.path] = touched.digest


def replay(events: Iterable[Event]) -> Context:
    """The context after these events. Any prefix of a log gives the context of that moment."""
    context = Context()
    for event in events:
        context.apply(event)
    return context


@cache
def _first_status(state: State, by: Actor, carried: bool) -> ItemStatus:
    return ItemStatus(state=state, held_by=by, carried=carried)


def _call_index(result: Item) -> int:
    return result.entry.result.call if result.entry.result else 0


def _changed(item: Item, change: Change, event: Edited) -> Item:
    versions = item.versions
    if change.content is not None:
        versions = (*versions, Version(change.content, event.by, event.at, event.reason))
    if not 1 <= change.to.version <= len(versions):
        raise EditError(f"Item {item.id} has no version {change.to.version}.")
    by_user = event.by is Actor.USER
    withdrawn = item.withdrawn
    if by_user and change.to.version != item.version:
        withdrawn = frozenset(range(1, len(versions) + 1)) - {change.to.version}
    only_the_pin = event.action in (Action.PIN, Action.UNPIN) and item.state.is_sent_whole
    return replace(
        item,
        status=change.to,
        versions=versions,
        by=event.by,
        reason=event.reason,
        edited_seq=item.edited_seq if event.by is Actor.MODEL else event.seq,
        edited_by_user=item.edited_by_user if only_the_pin else by_user,
        withdrawn=withdrawn,
        redacted=item.redacted or event.action is Action.REDACT,
    )
