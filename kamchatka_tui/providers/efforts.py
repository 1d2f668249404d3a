"""Which levels of reasoning effort a model takes, and the nearest to the one that was asked for."""

import re
from collections.abc import Sequence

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
    r"gemini-(3(\.[1-6])?-)?flash": "minimal low medium high",
    r"gemini-4-(hydrogen|neon)": "low medium high xhigh",
    r"gemini-(3|4|pro)": "low medium high",
    r"gemma-4-\w+(-\w+)?-it$": "minimal high",
    r"codestral|ministral|voxtral|mistral-large-2": "",
    r"mistral-large": "low medium high",
    r"(mi|magi)stral-(medium|small)": "none high",
    r"deepseek-flash": "none low high max",
    r"deepseek-v4-pro": "none high max",
}


def efforts_by_name(model: str) -> tuple[str, ...]:
    """The levels that a model of this name takes. All of them, if the name is not known."""
    name = model.rpartition("/")[2]
    known = (tuple(levels.split()) for start, levels in _LEVELS.items() if re.match(start, name))
    return next(known, EFFORTS)


def nearest_effort(asked: str | None, levels: Sequence[str]) -> str | None:
    """The nearest of these levels, the lower of two. Reasoning is turned off only if asked."""
    if asked is None:
        return None
    allowed = (level for level in levels if level != "none" or asked == "none")
    wanted = EFFORTS.index(asked)
    return min(allowed, key=lambda level: abs(EFFORTS.index(level) - wanted), default=None)
