"""A subagent's row in its parent's chat."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.strip import Strip

from kamchatka_tui.agent.loop import Agent
from kamchatka_tui.context.context import Context
from kamchatka_tui.context.items import CallRef
from kamchatka_tui.context.phrases import counted, one_line
from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.lines.text import row
from kamchatka_tui.ui.static_lines import spread
from kamchatka_tui.views.children import child_name, child_prompt
from kamchatka_tui.views.events import where_paused
from kamchatka_tui.views.items import call_subject


@dataclass(frozen=True, slots=True)
class ChildRow:
    """The subagent that this call started."""

    call: CallRef


def progress_of(child: Agent | None) -> str:
    """What a child is doing, and what it last did. Empty unless it is at work or paused."""
    if child and (pause := child.stepper.pause):
        return f"paused {one_line(where_paused(pause), 200)}"
    if child is None or not child.busy:
        return ""
    session = child.thread.session
    last = next((item for item in reversed(session.context) if item.entry.result), None)
    call = session.context.call_of(last) if last else None
    did = f"{call.name} {one_line(call_subject(call))}" if call else ""
    doing = f"{child.thread.current_activity or 'working'}…"
    return " · ".join(filter(None, (doing, did, counted(session.meter.requests, "request"))))


def child_lines(
    context: Context, call: CallRef, progress: str, width: int, palette: Palette
) -> Sequence[Strip]:
    """Its name and task, and under them its progress while it runs."""
    started = context.children[call]
    name = [(f"↳ {child_name(context, started)} ", palette.model + BOLD)]
    lines = [
        spread(name, [("/agents opens", palette.faint)], width),
        row([(f"  {child_prompt(context, started)}", palette.text)], width),
    ]
    if progress:
        lines.append(row([(f"  {progress}", palette.warning)], width))
    elif context.result_of(call) is None:
        lines.append(row([("  It was cut short, and gave no answer.", palette.muted)], width))
    return lines
