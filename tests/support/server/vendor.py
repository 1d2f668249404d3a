"""What the four vendors' imitations share."""

import hashlib
import json
import re
from dataclasses import dataclass

from tests.support.server.received import tokens_in
from tests.support.server.script import ToolCall, Turn


class RefusalError(Exception):
    def __init__(self, why, status=400, **details):
        super().__init__(why)
        self.why, self.status, self.details = why, status, details


def require(condition, why, status=400, **details):
    if not condition:
        raise RefusalError(why, status, **details)


def only(fields, allowed, where):
    extra = sorted(set(fields) - set(allowed.split()))
    require(not extra, f"{where}: extra inputs are not permitted: {', '.join(extra)}")


def require_tool(name, schema):
    require(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII), f"Invalid tool name {name!r}")
    plain = schema.get("type") == "object" and not schema.keys() & {"oneOf", "anyOf", "allOf"}
    require(plain, f"The schema of {name} must be a plain object at its root")


def object_or_none(arguments):
    try:
        value = json.loads(arguments)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def digest(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Answer:
    """A turn, ready to be streamed. `number` counts the server's replies."""

    turn: Turn
    number: int
    input: int
    cached: int

    @property
    def thought(self):
        return max(tokens_in(self.turn.reasoning), 20 * self.turn.hidden_reasoning)

    @property
    def output(self):
        said = self.turn.whole_text + "".join(c.name + c.arguments for c in self.turn.calls)
        return tokens_in(said) + self.thought

    def calls(self, prefix):
        return [
            ToolCall(c.name, c.arguments, c.id or f"{prefix}{self.number:05}{index:03}")
            for index, c in enumerate(self.turn.calls)
        ]


class Vendor:
    """Reads one request, refusing it as the vendor would, and then streams its answer.

    `stream` yields events, and between them the name of each stage that a turn can be held at.
    """

    names_events = False

    def __init__(self, request, secret, flavour):
        self.request, self.body = request, request.body
        self.secret, self.flavour = secret, flavour
        self.prefix = ""
        """A running hash of all that has been read so far."""

    def absorb(self, *values):
        self.prefix = digest(self.prefix, values)

    def sign(self, content, prefix):
        return f"{digest(self.secret, self.request.api, content)}.{prefix}"

    def text_deltas(self, turn, delta):
        yield from map(delta, turn.pieces(turn.text))
        yield "text"
        yield from map(delta, turn.pieces(turn.rest))

    @staticmethod
    def key_in(headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    @staticmethod
    def error(refusal):
        kind = "invalid_request_error" if refusal.status < 500 else "server_error"
        return {"error": {"message": refusal.why, "type": kind, "code": None, **refusal.details}}

    @staticmethod
    def listing(models, window):
        entry = {"object": "model", "created": 0, "owned_by": "script", "context_length": window}
        return {"object": "list", "data": [{"id": name, **entry} for name in models]}
