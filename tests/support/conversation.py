"""A context built step by step in memory, with no log, no model and no agent."""

import json

from kamchatka_tui.context.content import Call, Image, Text, plain
from kamchatka_tui.context.context import Context
from kamchatka_tui.context.edits import Fold, Redo, Revise, Rewind, SetState, Undo
from kamchatka_tui.context.events import Action, Added, Requested
from kamchatka_tui.context.items import Actor, Entry, FileRead, Kind, ResultInfo, State, TurnInfo
from kamchatka_tui.context.messages import RequestTarget
from kamchatka_tui.context.planning import plan
from kamchatka_tui.context.request import build_request
from kamchatka_tui.context.tokens import TokenCounter

USER, MODEL, COMPACTOR, PROGRAM = Actor.USER, Actor.MODEL, Actor.COMPACTOR, Actor.PROGRAM
ACTIVE, PINNED, ELIDED, DROPPED = State.ACTIVE, State.PINNED, State.ELIDED, State.DROPPED

SYSTEM = 1
"""The number of the system item."""
SYSTEM_ENTRY = Entry(kind=Kind.SYSTEM, label="system", content=plain("Be brief."), state=PINNED)
ISSUER = "vendor"
TARGET = RequestTarget(issuer=ISSUER)
PICTURE = Image(media_type="image/png", data="AAAA")
WORDS = TokenCounter("words", lambda text: len(text.split()))
"""A token to a word, so that a reader can check a size. Each message takes four more."""


def tool_call(name="shell", call_id="c1", seal=None, **arguments):
    return Call(id=call_id, name=name, arguments=json.dumps(arguments), seal=seal)


def message(text="Go on."):
    return Entry(kind=Kind.USER, label="user", content=plain(text))


def reference(text="A fact.", label="note", **fields):
    return Entry(kind=Kind.REFERENCE, label=label, content=plain(text), **fields)


def _content(blocks):
    return tuple(Text(text=block) if isinstance(block, str) else block for block in blocks)


class Conversation:
    """Begins with a system item. Adding an item gives its number, and editing gives the event."""

    def __init__(self):
        self.context = Context()
        self.events = []
        self.record(Added(by=PROGRAM, item=SYSTEM_ENTRY.model_copy(update={"id": SYSTEM})))

    def __getitem__(self, number):
        return self.context[number]

    def states(self, *numbers):
        return [self[number].state for number in numbers]

    def snapshot(self):
        return self.context.snapshot()

    def request(self, target=TARGET):
        return build_request(self.context, target)

    def record(self, event):
        event = event.model_copy(update={"seq": len(self.events) + 1})
        self.events.append(event)
        self.context.apply(event)
        return event

    def send(self):
        """Record that a request was made."""
        self.record(Requested(number=1, model="scripted", estimate=0))

    # Items

    def user(self, *blocks, **fields):
        return self._add(Kind.USER, "user", blocks or ["Go on."], USER, **fields)

    def reference(self, text="A fact.", label="note", by=PROGRAM, **fields):
        return self._add(Kind.REFERENCE, label, [text], by, **fields)

    def assistant(self, *blocks, issuer=ISSUER, **info):
        turn = TurnInfo(issuer=issuer, model="scripted", **info)
        return self._add(Kind.ASSISTANT, "assistant", blocks or ["Done."], MODEL, turn=turn)

    def result(self, turn, *blocks, call=0, label="shell", read=None, payload=None, **info):
        fields = {"result": ResultInfo(turn=turn, call=call, **info), "payload": payload}
        return self._add(Kind.RESULT, label, blocks or ["ok"], PROGRAM, read=read, **fields)

    def tool_step(self, output="ok", **fields):
        """A turn that makes one call, and its result."""
        turn = self.assistant("Looking.", tool_call(command="ls"))
        return turn, self.result(turn, output, **fields)

    def read(self, path="a.py", first=1, last=10, digest="d1", **fields):
        """The result of a turn that reads a file."""
        lines = FileRead(path=path, first=first, last=last, digest=digest)
        return self.tool_step("x = 1", label="read", read=lines, **fields)[1]

    def _add(self, kind, label, blocks, by, **fields):
        number = self.context.next_id
        entry = Entry(id=number, kind=kind, label=label, content=_content(blocks), **fields)
        self.record(Added(by=by, item=entry))
        return number

    # Edits, which are the user's unless `by` says otherwise

    def plan(self, edit, by=USER, **options):
        return plan(self.context, edit, by, WORDS, **options)

    def edit(self, edit, **options):
        return self.record(self.plan(edit, **options))

    def pin(self, *numbers, **options):
        return self.edit(SetState(Action.PIN, numbers), **options)

    def unpin(self, *numbers, **options):
        return self.edit(SetState(Action.UNPIN, numbers), **options)

    def drop(self, *numbers, **options):
        return self.edit(SetState(Action.DROP, numbers), **options)

    def elide(self, *numbers, **options):
        return self.edit(SetState(Action.ELIDE, numbers), **options)

    def restore(self, *numbers, **options):
        return self.edit(SetState(Action.RESTORE, numbers), **options)

    def forget(self, *numbers, **options):
        return self.edit(SetState(Action.FORGET, numbers), **options)

    def revise(self, number, text="Revised.", **options):
        return self.edit(Revise(number, text), **options)

    def fold(self, *numbers, summary="In short.", **options):
        return self.edit(Fold(numbers, summary), **options)

    def rewind(self, snapshot):
        return self.edit(Rewind(snapshot))

    def undo(self, **options):
        return self.edit(Undo(), **options)

    def redo(self, **options):
        return self.edit(Redo(), **options)
