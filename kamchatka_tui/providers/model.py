"""What the rest of the program knows of a model, and the levels of effort that it takes."""

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import NamedTuple, Protocol

from kamchatka_tui.context.content import JsonObject
from kamchatka_tui.context.events import Usage
from kamchatka_tui.context.messages import Request, RequestTarget
from kamchatka_tui.context.money.prices import Prices
from kamchatka_tui.providers.reply import Reply

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

OPENAI_CANNOT_REASON = r"gpt-[34]|chatgpt-|gpt-.*-chat"
GOOGLE_CANNOT_REASON = r"gemini-(1|2\.0)|gemma-[123]"

# By the start of a model's name. The first match counts.
_LEVELS = {
    OPENAI_CANNOT_REASON: "",
    r"gpt-oss|o\d\b": "low medium high",
    r"gpt-5-pro": "high",
    r"gpt-5\.\d-pro": "medium high xhigh",
    r"gpt-5(-|$)": "minimal low medium high",
    r"gpt-5\.1\b": "none low medium high",
    r"gpt-5\.[2-5]": "none low medium high xhigh",
    r"gpt-(5\.6|6)-sol|gpt-[\d.]+-(luna|terra)": "none low medium high xhigh max",
    r"gpt-(5\.6|6)": "low medium high xhigh max",
    r"claude-[a-z]+-4[-.]6": "none low medium high max",
    r"claude-[a-z]+-(4[-.][78]|5)": "none low medium high xhigh max",
    GOOGLE_CANNOT_REASON: "",
    r"gemini-2\.5-pro": "minimal low medium high xhigh max",
    r"gemini-(3(\.[1-6])?-flash|flash-lite)": "minimal low medium high",
    r"gemini-helium": "minimal low medium high xhigh",
    r"gemini-4-(hydrogen|neon)": "low medium high xhigh",
    r"gemini-(3|4|pro|flash)": "low medium high",
    r"gemma-4-\w+(-\w+)?-it$": "minimal high",
    r"codestral|ministral|voxtral|mistral-large-2": "",
    r"mistral-large": "low medium high",
    r"(mi|magi)stral-(medium|small)": "none high",
    r"deepseek-flash": "none low high max",
    r"deepseek-v4-pro": "none high max",
}


RefreshCache = Callable[[Request, Reply], Awaitable[None]]
"""Sends a request again for one token, and only once."""


class ModelFacts(NamedTuple):
    """What could be found out about a model. None means unknown."""

    window: int | None = None
    warnings: tuple[str, ...] = ()
    efforts: tuple[str, ...] = ()
    """The levels of effort that it takes."""
    provisional: bool = False
    """The endpoint may know more once the model has answered."""
    larger_window: str = ""
    """How to give it a larger window, where the user can."""
    prices: Prices | None = None
    refresh_cache: RefreshCache | None = None
    """Where a request that is paid for by the token can keep the cache from expiring."""


class Model(Protocol):
    """One model at one endpoint."""

    @property
    def name(self) -> str:
        """The name to show and to log."""

    @property
    def target(self) -> RequestTarget:
        """The rules for this model's history. The object is replaced when they change."""

    def encode(self, request: Request) -> JsonObject:
        """The exact body that would be sent next. Parts of it are shared, so do not change it."""

    async def complete(self, request: Request, reply: Reply, *, probe: bool = False) -> None:
        """Stream an answer into `reply`. Cancel the task to stop.

        A stream that just ends leaves the reply cut off; other failures raise a `ProviderError`.
        After an `OmissionError`, make the request again for the new `target`.
        A probe is a request on the side, which leaves the conversation's cache marks alone.
        """

    async def describe(self) -> ModelFacts:
        """Ask the endpoint about the model, briefly. Never raises."""

    def price(self, usage: Usage) -> float | None:
        """What this usage costs in US dollars, if the model is hosted and its price is known."""

    async def aclose(self) -> None:
        """Close the connections."""


@cache
def efforts_by_name(model: str) -> tuple[str, ...]:
    """The levels that a model of this name takes. All of them, if the name is not known."""
    name = model.rpartition("/")[2]
    known = (tuple(levels.split()) for start, levels in _LEVELS.items() if re.match(start, name))
    return next(known, EFFORTS)


def default_effort(model: str) -> str | None:
    """The level to ask for if the user names none. An OpenAI model may not reason unless asked."""
    levels = efforts_by_name(model)
    may_not = "gpt-" in model and "none" in levels and levels != EFFORTS
    return "medium" if may_not else None


def nearest_effort(asked: str | None, levels: Sequence[str]) -> str | None:
    """The nearest of these levels, the lower of two. Reasoning is turned off only if asked."""
    if asked is None:
        return None
    allowed = (level for level in levels if level != "none" or asked == "none")
    wanted = EFFORTS.index(asked)
    return min(allowed, key=lambda level: abs(EFFORTS.index(level) - wanted), default=None)
