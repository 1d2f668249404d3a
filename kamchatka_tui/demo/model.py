"""The tour's script, behind the `Model` interface."""

import asyncio
import json
import re

from kamchatka_tui.context.content import JsonObject, whole_text
from kamchatka_tui.context.estimate import estimate
from kamchatka_tui.context.events import Usage
from kamchatka_tui.context.items import FinishReason
from kamchatka_tui.context.messages import Request, RequestTarget
from kamchatka_tui.context.tokens import estimating_counter
from kamchatka_tui.demo.script import next_move
from kamchatka_tui.providers.model import ModelFacts
from kamchatka_tui.providers.reply import Reply

WINDOW = 10_000

_SECONDS_A_WORD = 0.02


class ScriptedModel:
    """Streams what the script says. It sees only the request, so edits change its answers."""

    name = "scripted model"
    target = RequestTarget()

    def __init__(self, *, paced: bool) -> None:
        self._pause = _SECONDS_A_WORD if paced else 0
        self._counter = estimating_counter()

    def encode(self, request: Request) -> JsonObject:
        """The request as the script reads it."""
        messages = (request.system, *request.messages)
        return {"messages": [{"role": m.role, "content": whole_text(m.content)} for m in messages]}

    async def complete(self, request: Request, reply: Reply, *, probe: bool = False) -> None:
        """Play the next move, a word at a time, and report its usage by estimate."""
        move = next_move(request)
        for text, add in ((move.reasoning, reply.add_reasoning), (move.words, reply.add_text)):
            for word in re.findall(r"\S+\s*", text):
                add(word)
                await asyncio.sleep(self._pause / 4 if probe else self._pause)
        for place, (name, arguments) in enumerate(move.calls):
            reply.add_call(f"call_{len(request.messages)}_{place}", name, json.dumps(arguments))
        reply.finish = FinishReason.COMPLETE
        reply.usage = Usage(input=self._size(request), output=estimate(whole_text(reply.content)))

    def _size(self, request: Request) -> int:
        messages = map(self._counter.message, (request.system, *request.messages))
        return sum(messages) + sum(map(self._counter.tool, request.tools))

    async def describe(self) -> ModelFacts:
        """The window that the tour fits in."""
        return ModelFacts(window=WINDOW)

    def price(self, usage: Usage) -> float | None:
        """A script has no price."""
        return None

    async def aclose(self) -> None:
        """There is nothing to close."""
