"""A reply as it arrives, independent of any dialect."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kamchatka_tui.context.content import Block, Call, Content, JsonObject, Reasoning, Text
from kamchatka_tui.context.events import Usage
from kamchatka_tui.context.items import FinishReason
from kamchatka_tui.context.surrogates import scrub

BlockKind = Literal["text", "reasoning", "call"]


class Delta(NamedTuple):
    """More of a reply. For a call, `text` is the tool's name, told once when the call opens."""

    kind: BlockKind
    text: str


class Retrying(NamedTuple):
    """Attempt number `attempt` of `attempts` failed, and whatever it streamed is void.

    The next starts after `seconds`, when `time.monotonic` reaches `due`.
    """

    attempt: int
    seconds: float
    why: str
    attempts: int
    due: float

    def in_words(self) -> str:
        """The failure, and how much of the wait is left now."""
        left = math.ceil(self.due - time.monotonic())
        when = f"in {left} s" if left > 0 else "now"
        return f"{self.why} Trying again {when} (attempt {self.attempt + 1} of {self.attempts})."


class RefusalDetails(NamedTuple):
    """Why the provider would not go on. Either part may be empty."""

    category: str = ""
    explanation: str = ""

    def in_words(self) -> str:
        category = f" ({self.category})" if self.category else ""
        explanation = f": {self.explanation.rstrip('.')}" if self.explanation else ""
        return scrub(f"The provider refused to go on{category}{explanation}.")


@dataclass(slots=True, eq=False)
class PartialBlock:
    """A block that is still arriving. `pieces` are its text, or a call's arguments."""

    kind: BlockKind
    id: str = ""
    name: str = ""
    phase: str | None = None
    seal: JsonObject | None = None
    pieces: list[str] = field(default_factory=list)
    length: int = 0

    @property
    def empty(self) -> bool:
        """Whether nothing of it has come that is worth keeping."""
        return self.kind != "call" and not self.length and self.seal is None

    def block(self) -> Block:
        text = "".join(self.pieces)
        seal = self.seal and json.loads(scrub(json.dumps(self.seal, ensure_ascii=False)))
        if self.kind == "call":
            return Call(id=self.id, name=self.name, arguments=text, seal=seal)
        if self.kind == "reasoning":
            return Reasoning(text=text, seal=seal)
        return Text(text=text, phase=self.phase and scrub(self.phase), seal=seal)


class Reply:
    """A reply as it arrives. It is valid at any moment, so a broken stream keeps what came."""

    def __init__(self, listener: Callable[[Delta | Retrying], None] | None = None) -> None:
        self.usage: Usage | None = None
        self.finish = FinishReason.CUT_OFF
        self.refusal = RefusalDetails()
        self.cost: float | None = None
        """In US dollars, if the endpoint itself reports it."""
        self._listener = listener
        self._drafts: list[PartialBlock] = []
        self._half_pair = ""
        self._thought_seconds = 0.0
        self._last_piece = time.monotonic()

    @property
    def content(self) -> Content:
        """The blocks so far. Reasoning that was counted or signed but not shown is a blank one."""
        drafts = [draft for draft in self._drafts if not draft.empty]
        reasoned = (self.usage and self.usage.reasoning) or any(draft.seal for draft in drafts)
        if reasoned and not any(draft.kind == "reasoning" for draft in drafts):
            drafts.insert(0, PartialBlock("reasoning"))
        return tuple(draft.block() for draft in drafts)

    @property
    def begun(self) -> bool:
        """Whether there is any output."""
        return any(draft.length or draft.kind == "call" for draft in self._drafts)

    @property
    def past_reasoning(self) -> bool:
        """Whether there are any words or calls."""
        return any(not draft.empty for draft in self._drafts if draft.kind != "reasoning")

    @property
    def thought_seconds(self) -> float | None:
        """The time spent waiting for readable reasoning, or None if there was none."""
        return self._thought_seconds or None

    def add_text(self, text: str) -> None:
        """Add words to the last block, or begin a block if that is of another kind."""
        if text:
            self.extend(self.current("text"), text)

    def add_reasoning(self, text: str) -> None:
        """Add reasoning to the last block, or begin a block if that is of another kind."""
        if text:
            self.extend(self.current("reasoning"), text)

    def add_call(self, id: str, name: str, arguments: str) -> PartialBlock:  # noqa: A002
        """Begin a call. More of its arguments can be added with `extend`."""
        draft = self.open("call")
        draft.id, draft.name = id, name
        self._tell(Delta("call", scrub(name)))
        self.extend(draft, arguments)
        return draft

    def open(self, kind: BlockKind) -> PartialBlock:
        self._drafts.append(PartialBlock(kind))
        return self._drafts[-1]

    def current(self, kind: BlockKind) -> PartialBlock:
        """The last block if it is of this kind, or else a new one."""
        if self._drafts and self._drafts[-1].kind == kind:
            return self._drafts[-1]
        return self.open(kind)

    def extend(self, draft: PartialBlock, text: str) -> None:
        """Add to a block that has begun."""
        if not text:
            return
        draft.pieces.append(text)
        draft.length += len(text)
        now = time.monotonic()
        if draft.kind == "reasoning":
            self._thought_seconds += now - self._last_piece
        self._last_piece = now
        if draft.kind != "call" and (shown := self._whole_characters(text)):
            self._tell(Delta(draft.kind, shown))

    def split_opening(self, reasoning: str, words: str) -> None:
        """Put these in the place of the first block, which turned out to begin with reasoning."""
        self._drafts[:1] = [
            PartialBlock("reasoning", pieces=[reasoning], length=len(reasoning)),
            PartialBlock("text", pieces=[words], length=len(words)),
        ]

    def refuse(self, category: str, explanation: str = "") -> None:
        """End the reply as one that the provider would not go on with."""
        self.finish, self.refusal = FinishReason.REFUSED, RefusalDetails(category, explanation)

    def start_over(self, retry: Retrying) -> None:
        """Forget an attempt that failed, and say that another follows."""
        self._drafts.clear()
        self._thought_seconds, self._half_pair = 0.0, ""
        self.usage, self.cost, self.finish = None, None, FinishReason.CUT_OFF
        self._last_piece = retry.due
        self._tell(retry)

    def _whole_characters(self, text: str) -> str:
        # JSON can put the two halves of a surrogate pair in two events.
        text, self._half_pair = self._half_pair + text, ""
        if "\ud800" <= text[-1] <= "\udbff":
            text, self._half_pair = text[:-1], text[-1]
        return scrub(text)

    def _tell(self, update: Delta | Retrying) -> None:
        if self._listener:
            self._listener(update)
