"""A subagent in words, from its parent's context alone."""

from kamchatka_tui.context.context import Context
from kamchatka_tui.context.events import ChildStarted
from kamchatka_tui.context.phrases import one_line


def child_name(context: Context, started: ChildStarted) -> str:
    """Its kind, and its place among the session's subagents, as in `explore subagent 2`."""
    return f"{started.agent} subagent {list(context.children).index(started.ref) + 1}"


def child_prompt(context: Context, started: ChildStarted) -> str:
    """The start of its task."""
    arguments = context[started.turn].calls[started.call].parsed() or {}
    return one_line(str(arguments.get("prompt") or arguments.get("message", "")), 200)
