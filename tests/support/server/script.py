"""What a test tells the server to say."""

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Stage = Literal["start", "reasoning", "text"]


@dataclass(frozen=True)
class ToolCall:
    """A call. `arguments` is raw text, which need not be JSON. The server supplies a missing id."""

    name: str
    arguments: str = "{}"
    id: str | None = None

    @property
    def args(self):
        return json.loads(self.arguments)


def call(name, /, **arguments):
    return ToolCall(name, json.dumps(arguments))


def shell(command, **more):
    return call("shell", command=command, **more)


@dataclass(frozen=True)
class Turn:
    """One reply: reasoning, then text, then calls. The other fields are for faults and timing."""

    text: str = ""
    reasoning: str = ""
    calls: Sequence[ToolCall] = ()
    hidden_reasoning: bool = False
    """Reasoning is counted, and signed where the dialect signs, but none is shown."""
    finish: Literal["stop", "length", "refusal"] = "stop"
    usage: bool = True

    status: int = 200
    """Anything else is answered with `body`, or with an error in the dialect's own shape."""
    body: str | Mapping | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    raw: bytes | Sequence[bytes] | None = None
    """The stream's bytes, exactly. Each entry of a list is written by itself."""
    cut: bool = False
    """Drop the connection after the text."""
    error: Mapping | None = None
    """Tell of this failure after the text, inside the stream."""

    pace: float = 0
    """Seconds between events."""
    piece: int = 8
    """Characters in a delta."""
    hold: threading.Event | None = None
    """Wait for this at `hold_at`. `server.holding` is set meanwhile."""
    hold_at: Stage = "start"
    """Before any output; or when all of `reasoning`, or of `text`, is out but not yet closed."""
    rest: str = ""
    """More text, which comes after a hold or never comes after a cut."""

    @property
    def thinks(self):
        return bool(self.reasoning) or self.hidden_reasoning

    @property
    def shown_reasoning(self):
        return "" if self.hidden_reasoning else self.reasoning

    @property
    def whole_text(self):
        return self.text + self.rest

    def pieces(self, text):
        return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]
