"""How each dropped item came to be dropped, which its state alone does not say."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import takewhile
from typing import Literal, NamedTuple

from kamchatka_tui.context.context import Context
from kamchatka_tui.context.events import Action, Edited
from kamchatka_tui.context.history import AppliedEdit
from kamchatka_tui.context.items import Actor, Item, State


class Holder(NamedTuple):
    """What stands for dropped items: a summary, or a rewind, which goes by its first item."""

    kind: Literal["summary", "rewound"]
    number: int


class Fate(NamedTuple):
    """What happened to an item, in a word, and the summary or the rewind that covers it."""

    word: Literal["dropped", "folded", "compacted", "rewound", "undone"]
    summary: int | None = None
    rewind: int | None = None

    @property
    def holder(self) -> Holder | None:
        if self.summary:
            return Holder("summary", self.summary)
        return Holder("rewound", self.rewind) if self.rewind else None

    @property
    def is_implied(self) -> bool:
        """Whether the row that the item lies inside says the same, so its own need not."""
        return self.word in (("folded", "compacted") if self.summary else ("rewound",))


def how_made(summary: Item) -> Literal["compacted", "folded"]:
    """What happened to the items that a summary stands for."""
    return "compacted" if summary.added_by is Actor.COMPACTOR else "folded"


_Changes = Mapping[int, Fate | None]


class Fates:
    """Follows a context's edits, at a cost that follows their size and not the context's."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._fates: dict[int, Fate] = {}
        self._held: dict[Holder, set[int]] = defaultdict(set)
        self._outside_summaries: set[int] = set()
        self._before: dict[int, _Changes] = {}
        self._after: dict[int, _Changes] = {}
        self._seq = 0
        self.catch_up()

    def of(self, item: Item) -> Fate | None:
        """None for an item that is sent. A result left out with its turn shares its fate."""
        own, result = self._fates.get(item.id), item.entry.result
        if result is None or (own and own.holder):
            return own
        with_turn = self._fates.get(result.turn)
        return with_turn if with_turn and (with_turn.holder or not own) else own

    def cause(self, fate: Fate) -> str:
        """The word of the outermost row that an item lies inside, or else its own."""
        while fate.summary:
            outer = self._fates.get(fate.summary)
            if not (outer and outer.holder):
                return how_made(self.context[fate.summary])
            fate = outer
        return "rewound" if fate.rewind else "dropped" if fate.word == "undone" else fate.word

    def rewound_with(self, first: int) -> list[Item]:
        """The items that one rewind took back, even if a summary has covered them since."""
        numbers = sorted(n for n, fate in self._fates.items() if fate.rewind == first)
        return [*map(self.context.__getitem__, numbers)]

    def holds_any(self, holder: Holder) -> bool:
        return bool(self._held.get(holder))

    def held_by(self, holder: Holder) -> list[int]:
        """The items that a summary or a rewind stands for, in order."""
        context, direct = self.context, self._held.get(holder, set())
        results = (result for number in direct for result in context.results(context[number]))
        along = {item.id for item in results if (fate := self.of(item)) and fate.holder == holder}
        return sorted(direct | along, key=context.position)

    def catch_up(self) -> set[int]:
        """Take in the edits made since the last call. Gives the items and holders they touched."""
        steps = reversed(self.context.history.edits.values())
        touched: set[int] = set()
        for step in reversed([*takewhile(lambda step: step.event.seq > self._seq, steps)]):
            self._seq = seq = step.event.seq
            after = self._after[seq] = self._outcome(step)
            before = self._before[seq] = {number: self._fates.get(number) for number in after}
            for number, fate in after.items():
                self._set(number, fate)
            fates = {*before.values(), *after.values()}
            touched.update(step.after, after, (f.holder.number for f in fates if f and f.holder))
        return touched

    def _set(self, number: int, fate: Fate | None) -> None:
        if (old := self._fates.pop(number, None)) and old.holder:
            self._held[old.holder].discard(number)
        self._outside_summaries.discard(number)
        if fate:
            self._fates[number] = fate
            if holder := fate.holder:
                self._held[holder].add(number)
            if not fate.summary:
                self._outside_summaries.add(number)

    def _outcome(self, step: AppliedEdit) -> _Changes:
        event = step.event
        gone = Fate("compacted" if _puts_summary_last(event) else "dropped")
        plain = {
            number: self._fates.get(number, gone) if status.state is State.DROPPED else None
            for number, status in step.after.items()
        }
        if event.reverses is not None:
            return {**plain, **self._reversal(event, event.reverses)}
        if event.added and event.added.sources:
            return {**plain, **self._summarised(event, event.added.id, event.added.sources)}
        if event.action is Action.REWIND:
            taken = [n for n in plain if plain[n] and step.after[n].held_by is Actor.USER]
            return {**plain, **self._rewound(taken)}
        return plain

    def _reversal(self, event: Edited, seq: int) -> _Changes:
        if event.action is Action.REDO:
            return self._after[seq]
        added = self.context.history.edits[seq].event.added
        return {**self._before[seq], added.id: Fate("undone")} if added else self._before[seq]

    def _summarised(self, event: Edited, summary: int, sources: tuple[int, ...]) -> _Changes:
        """What was dropped earlier, between the sources, goes inside the summary with them."""
        position = self.context.position
        span = range(min(map(position, sources)), max(map(position, sources)))
        between = {
            number: self._fates[number]._replace(summary=summary)
            for number in self._outside_summaries
            if position(number) in span
        }
        folded = Fate("folded" if event.action is Action.FOLD else "compacted", summary)
        return between | dict.fromkeys(sources, folded)

    def _rewound(self, taken: list[int]) -> _Changes:
        if not taken:
            return {}
        earlier = (number for number in range(min(taken), max(taken)) if number in self._fates)
        return dict.fromkeys((*taken, *earlier), Fate("rewound", rewind=min(taken)))


def _puts_summary_last(event: Edited) -> bool:
    """Whether a compaction's summary follows what was kept, as in Codex, and so holds no items."""
    return event.action is Action.COMPACT and event.added is not None and not event.added.sources
