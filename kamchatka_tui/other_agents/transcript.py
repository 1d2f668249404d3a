"""The builder that every reader fills. It numbers the items, and pairs results with calls."""

from abc import ABC, abstractmethod
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from kamchatka_tui.context.content import (
    Block,
    Call,
    Content,
    Image,
    JsonObject,
    ToolSpec,
    calls_of,
    plain,
    without_reasoning,
    words_of,
)
from kamchatka_tui.context.events import (
    Action,
    Added,
    Apart,
    Change,
    Edited,
    Event,
    FilesChecked,
    ModelChanged,
    Replied,
    Requested,
    ToolsChanged,
)
from kamchatka_tui.context.items import (
    Actor,
    CallRef,
    Entry,
    FinishReason,
    Item,
    ItemStatus,
    Kind,
    Origin,
    ResultInfo,
    State,
    TurnInfo,
    Version,
)
from kamchatka_tui.context.phrases import one_line
from kamchatka_tui.context.surrogates import scrub
from kamchatka_tui.context.tokens import estimating_counter
from kamchatka_tui.other_agents.outcomes import Outcome, outcome_of
from kamchatka_tui.other_agents.requests import LoggedRequest
from kamchatka_tui.providers.prices import list_prices, listed_window, vendor_of

DAMAGED = "lines that are damaged or cut short"
_MOST_KINDS_SKIPPED = 8
NO_TIME = datetime.fromtimestamp(0, UTC)

_ACTIVE = ItemStatus(state=State.ACTIVE, held_by=Actor.PROGRAM)


class Source(NamedTuple):
    """The places of the records that an item was made from, and their time."""

    records: tuple[int, ...]
    at: datetime | None


class PendingEvent(NamedTuple):
    """An event that has no place in the log yet."""

    kind: type[Event]
    at: datetime
    fields: dict[str, Any]


class LoggedReply(NamedTuple):
    """What a log says of the request that gave a turn."""

    model: str
    finish: FinishReason = FinishReason.COMPLETE
    request: LoggedRequest | None = None
    seconds: float = 0


class Reader(ABC):
    """Keeps what matters of each record, so that no line is read twice. This touches no file."""

    @abstractmethod
    def add(self, record: JsonObject) -> None:
        """Take the next record."""

    @abstractmethod
    def fill(self, transcript: "Transcript") -> None:
        """Tell a transcript what the agent would send next, by the records so far."""


class Transcript:
    """Turns what a reader finds into our events. They make a valid log, whatever it is told."""

    def __init__(self, agent: str, mask: Callable[[str], str] = str) -> None:
        self.agent = agent
        self.version = ""
        self.folder = ""
        """Where the agent was working."""
        self.system = ""
        self.tools: list[ToolSpec] = []
        self.window: int | None = None
        self.skipped: Counter[str] = Counter()
        """How often each thing could not be read or placed."""
        self.calls: dict[str, tuple[CallRef, Call]] = {}
        """The latest call with each id, and its place."""
        self.subagents: dict[str, str] = {}
        """The thread that each call started, where the log itself names it."""
        self.relayed: dict[str, Reader] = {}
        """What this log repeats of each of those threads."""
        self.wholly_relayed: set[str] = set()
        """The threads of which it repeats every request."""
        self.requests: list[LoggedRequest] = []
        """Every request in the log, whether or not it gave a turn that is shown."""
        self.charged: set[str] = set()
        """The ids of the requests that gave a turn."""
        self.apart: dict[str, Apart] = {}
        """The purpose of each request that gave none, by its id."""
        self.unlogged_summaries = 0
        """How many compactions took a request that is not in the log."""
        self.live: dict[int, Entry] = {}
        """The items that would be sent, but for the system item."""
        self._mask = mask
        self._drafts: list[PendingEvent] = []
        self._turn_ends = {0: 0}
        """How many events there were once each turn had been added."""
        self._turn_times: list[tuple[datetime, int]] = []
        self._fresh_reads: dict[str, list[int]] = defaultdict(list)
        self._elided: set[int] = set()
        self._entries: dict[int, Entry] = {}
        self._versions: Counter[int] = Counter()
        self._compacted: set[int] = set()
        self._answered: set[CallRef] = set()
        self._model: Mapping[str, object] = {}
        self._for_an_hour = False
        self._at = NO_TIME

    @property
    def next_id(self) -> int:
        """The number that the next item gets."""
        return len(self._entries) + 2

    @property
    def first_calls(self) -> dict[str, str]:
        """The id of the first call that names each subagent."""
        return {subagent: call for call, subagent in reversed(self.subagents.items())}

    @property
    def unread(self) -> str:
        """The counts of what could not be read or placed, in words."""
        skipped = (+self.skipped).most_common()
        counts = [f"{what} × {count:,}" for what, count in skipped[:_MOST_KINDS_SKIPPED]]
        if others := sum(count for _, count in skipped[_MOST_KINDS_SKIPPED:]):
            counts.append(f"others × {others:,}")
        return "; ".join(counts)

    def skip(self, what: str, kind: str = "") -> None:
        """Count something that is not shown as the agent has it."""
        self.skipped[f"{what} ({one_line(kind, 40)})" if kind else what] += 1

    def message(self, source: Source, content: Content) -> int:
        """Add something that the user said."""
        return self._add(source, Actor.USER, kind=Kind.USER, label="user", content=content)

    def reference(self, source: Source, label: str, content: Content, origin: Origin) -> int:
        """Add something that the agent put in, or a command that the user ran."""
        by = Actor.USER if origin is Origin.COMMAND else Actor.PROGRAM
        label = one_line(label, 60)
        return self._add(
            source, by, kind=Kind.REFERENCE, label=label, content=content, origin=origin
        )

    def turn(
        self, source: Source, content: Content, reply: LoggedReply, *, sent: bool = True
    ) -> int:
        """Add a turn with its request. One that the agent does not send again is dropped."""
        self._at, model = source.at or self._at, scrub(reply.model)
        request = reply.request if reply.request and reply.request.id not in self.charged else None
        if request:
            self._send(model, request)
        number = self._add(
            source,
            Actor.MODEL,
            kind=Kind.ASSISTANT,
            label="assistant",
            content=content,
            turn=TurnInfo(issuer=f"import:{self.agent}", model=model, finish=reply.finish),
        )
        for place, call in enumerate(calls_of(self._entries[number].content)):
            self.calls[call.id] = (CallRef(number, place), call)
        if request:
            self._record(
                Replied,
                number=len(self.charged),
                finish=reply.finish,
                seconds=reply.seconds,
                counted=request.usage.input,
                usage=request.usage,
                cost=request.cost,
            )
        self._turn_ends[number] = len(self._drafts)
        self._turn_times.append((self._at, number))
        if not sent:
            self.drop([number], f"{self.agent} does not send a turn that did not finish")
        return number

    def turn_before(self, time: datetime | None) -> int:
        """The number of the last turn up to a time, or 0 if there is none."""
        place = bisect(self._turn_times, time or self._at, key=lambda turn: turn[0])
        return self._turn_times[place - 1][1] if place else 0

    def result(
        self,
        source: Source,
        call_id: str,
        content: Content,
        *,
        failed: bool,
        summary: str = "",
        changed: str = "",
    ) -> int | None:
        """Add a result, with the hunks that its call `changed`. With no call it is only counted."""
        ref, call = self.calls.get(call_id, (None, None))
        if ref is None or call is None or ref in self._answered:
            self.skip("results with no call")
            return None
        self._answered.add(ref)
        text = words_of(content)
        outcome = outcome_of(call, text, failed=failed, changed=self._mask(changed))
        info = ResultInfo(
            turn=ref.turn,
            call=ref.call,
            summary=summary or outcome.summary,
            failed=failed,
            change=outcome.change,
            files=outcome.files,
        )
        fields = {
            "label": call.meant.name,
            "content": content,
            "result": info,
            "read": outcome.read,
        }
        number = self._add(source, Actor.PROGRAM, kind=Kind.RESULT, **fields)
        self._follow_files(number, outcome)
        return number

    def drop(self, numbers: Iterable[int], reason: str) -> None:
        """Take items out, as the agent did."""
        if changes := [self._moved(n, Actor.PROGRAM) for n in numbers if n in self.live]:
            self._record(
                Edited, by=Actor.PROGRAM, action=Action.DROP, reason=reason, changes=changes
            )

    def elide(self, source: Source, numbers: Iterable[int]) -> None:
        """Leave only a mark of these items, as the agent did to make room."""
        self._at, by = source.at or self._at, Actor.COMPACTOR
        if fresh := sorted(self.live.keys() & (set(numbers) - self._elided)):
            self._elided.update(fresh)
            changes = [Change(id=number, to=self._status(number, by)) for number in fresh]
            why = f"done in {self.agent}"
            self._record(Edited, by=by, action=Action.ELIDE, reason=why, changes=changes)

    def revise(self, number: int, content: Content, reason: str) -> None:
        """Give an item new words, as the agent did. A turn keeps its calls."""
        if number not in self._compacted:
            changes = [self._revised(number, content, Actor.PROGRAM)]
            self._record(
                Edited, by=Actor.PROGRAM, action=Action.REVISE, reason=reason, changes=changes
            )

    def compact(
        self,
        source: Source,
        summary: Content,
        kept: Collection[int],
        *,
        shortened: Mapping[int, Content] | None = None,
        summary_last: bool = False,
    ) -> None:
        """Drop all but the kept items, in one edit. The summary takes their place, or is last.

        `shortened` has the content that kept items have from now on, which may be the same.
        """
        self._at, by = source.at or self._at, Actor.COMPACTOR
        gone = tuple(number for number in self.live if number not in kept)
        back = sorted(self._compacted.intersection(kept))
        self._compacted = self._compacted.difference(back).union(gone)
        changes = [self._moved(number, by) for number in (*gone, *back)]
        changes += (
            self._revised(number, content, by)
            for number, content in (shortened or {}).items()
            if self._masked(content) != self.live[number].content
        )
        added = None
        if summary:
            added = self._entry(
                source,
                kind=Kind.REFERENCE,
                label=f"summary by {self.agent}",
                content=summary,
                origin=Origin.SUMMARY,
                sources=None if summary_last else gone or None,
            )
        if changes or added:
            why = f"done in {self.agent}"
            self._record(
                Edited, by=by, action=Action.COMPACT, reason=why, changes=changes, added=added
            )

    def events(self, after_turns: Mapping[int, list[PendingEvent]] | None = None) -> list[Event]:
        """The events after the first line, with `after_turns` added. Turn 0 is the start."""
        drafts = self._drafts.copy()
        for turn, more in sorted((after_turns or {}).items(), reverse=True):
            drafts[self._turn_ends[turn] : self._turn_ends[turn]] = more
        at = drafts[0].at if drafts else NO_TIME
        text = plain(self._mask(self.system))
        label = "system" if self.system else "system (not in the log)"
        system = Entry(id=1, kind=Kind.SYSTEM, label=label, content=text, records=())
        events = [
            Added(seq=2, at=at, by=Actor.PROGRAM, item=system),
            ToolsChanged(seq=3, at=at, tools=tuple(self.tools)),
            *(kind(seq=seq, at=at, **fields) for seq, (kind, at, fields) in enumerate(drafts, 4)),
        ]
        _count_last_request(events)
        return events

    def _send(self, model: str, request: LoggedRequest) -> None:
        window = self.window or _window_of(model)
        if window and window < request.usage.input:
            window = None
        self._for_an_hour |= bool(request.usage.cache_written_1h)
        prices = list_prices(model, for_an_hour=self._for_an_hour)
        if self._model != (now := {"model": model, "window": window, "prices": prices}):
            self._model = now
            self._record(ModelChanged, **now)
        self.charged.add(request.id)
        self._record(Requested, number=len(self.charged), model=model, estimate=request.usage.input)

    def _follow_files(self, number: int, outcome: Outcome) -> None:
        """Keep track of which reads are stale.

        Only the log can show that a file changed, since this disk may not be the agent's.
        """
        if outcome.read:
            self._fresh_reads[outcome.read.path].append(number)
        elif outcome.change:
            others = outcome.files.first if outcome.files else ()
            paths = (outcome.change.path, *(file.path for file in others))
            if stale := [read for path in paths for read in self._fresh_reads.pop(path, ())]:
                self._record(FilesChecked, changed=stale)

    def _add(self, source: Source, by: Actor, **fields: Any) -> int:
        self._at, entry = source.at or self._at, self._entry(source, **fields)
        self._record(Added, by=by, item=entry)
        return entry.id

    def _entry(self, source: Source, content: Content, **fields: Any) -> Entry:
        content = self._masked(content)
        entry = Entry(id=self.next_id, records=source.records, content=content, **fields)
        self._entries[entry.id] = self.live[entry.id] = entry
        return entry

    def _masked(self, content: Content) -> Content:
        return tuple(_masked(block, self._mask, self.folder) for block in content)

    def _record(self, kind: type[Event], **fields: Any) -> None:
        self._drafts.append(PendingEvent(kind, self._at, fields))

    def _moved(self, number: int, by: Actor) -> Change:
        """The change that takes a live item out, or puts any other back."""
        if not self.live.pop(number, None):
            self.live[number] = self._entries[number]
        return Change(id=number, to=self._status(number, by))

    def _revised(self, number: int, content: Content, by: Actor) -> Change:
        entry = self._entries[number]
        words = (block for block in self._masked(content) if not isinstance(block, Call))
        content = (*words, *calls_of(entry.content))
        self._versions[number] += 1
        self.live[number] = entry.model_copy(update={"content": content})
        return Change(id=number, to=self._status(number, by), content=content)

    def _status(self, number: int, by: Actor) -> ItemStatus:
        sent = State.ELIDED if number in self._elided else State.ACTIVE
        state = sent if number in self.live else State.DROPPED
        return _status(state, by, self._versions.get(number, 0) + 1)


def _masked(block: Block, mask: Callable[[str], str], folder: str) -> Block:
    if isinstance(block, Image):
        return block
    if isinstance(block, Call):
        return Call(id=block.id, name=block.name, arguments=mask(block.arguments), folder=folder)
    masked = mask(block.text)
    return block if masked == block.text else block.model_copy(update={"text": masked})


@cache
def _window_of(model: str) -> int | None:
    vendor = vendor_of(model)
    return listed_window(vendor, model) if vendor else None


@cache
def _status(state: State, by: Actor, version: int) -> ItemStatus:
    return ItemStatus(state=state, held_by=by, version=version)


def _count_last_request(events: list[Event]) -> None:
    """Fill in `counted` for the last response, which comes straight after its turn."""
    for place in reversed(range(len(events))):
        if isinstance(event := events[place], Replied):
            events[place] = event.model_copy(update={"counted": _tokens_after(events[: place - 1])})
            return


def _tokens_after(events: list[Event]) -> int:
    """About the size of the next request. A replay would add a fifth to the time of opening."""
    added: dict[int, tuple[Entry, Added | Edited]] = {}
    revised: dict[int, Content] = {}
    states: dict[int, State] = {}
    counter, tokens = estimating_counter(), 0
    for event in events:
        match event:
            case Added(item=entry) | Edited(added=Entry() as entry):
                added[entry.id] = (entry, event)
            case ToolsChanged():
                tokens = sum(map(counter.tool, event.tools))
        for change in event.changes if isinstance(event, Edited) else ():
            states[change.id] = change.to.state
            if change.content is not None:
                revised[change.id] = change.content
    for number, (entry, event) in added.items():
        if states.get(number, State.ACTIVE).is_sent_whole:
            content = revised.get(number, entry.content)
            sent = without_reasoning(content)
            version = Version(sent, event.by, event.at)
            tokens += counter.item(Item(entry, _ACTIVE, (version,), event.seq, event.by))
    return tokens
