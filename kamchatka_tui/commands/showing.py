"""Commands that show the context, and change nothing in it."""

import json

from kamchatka_tui.agent.file_history import step_diffs
from kamchatka_tui.commands.desk import Desk
from kamchatka_tui.commands.frontend import Page, Passage
from kamchatka_tui.context.items import Actor
from kamchatka_tui.views.listing import repairs_of


async def context(desk: Desk, selector: str) -> None:
    """List the items, or those that a selector names."""
    session = desk.session
    session.check_files(desk.runtime.workspace)
    listing = session.listing(Actor.USER)
    items = [session.context[n] for n in session.select(selector)] if selector else session.context
    desk.front.show(Page("context", [Passage(f"{listing.totals()}\n{listing.table(items)}")]))


async def show(desk: Desk, word: str) -> None:
    """Show one item in full."""
    desk.front.inspect(desk.item(word).id)


async def budget(desk: Desk, _: str) -> None:
    """Show how the window is spent."""
    session = desk.session
    listing, count = session.listing(Actor.USER), session.meter.counter.tool
    tools = "\n".join(f"{count(tool):>8,}  {tool.name}" for tool in session.context.tools)
    passages = [
        Passage(f"{listing.totals()}\n\n{listing.breakdown()}"),
        Passage(listing.table(listing.costliest(session.context)), "The costliest items"),
        Passage(tools or "None.", "Tool definitions"),
    ]
    desk.front.show(Page("budget", passages))


async def request(desk: Desk, _: str) -> None:
    """Show the body of the next request, and all that was done to make it valid."""
    model = desk.runtime.connected_model()
    await desk.program.connection.described()
    if not desk.agent.busy:
        desk.agent.toolbox.refresh()
    next_request = desk.session.request()
    body = json.dumps(model.encode(next_request), indent=2, ensure_ascii=False)
    passages = [
        Passage("\n".join(repairs_of(next_request)) or "Nothing.", "Left out or repaired"),
        Passage(body, f"The body that goes to {model.name}", "json"),
    ]
    desk.front.show(Page("next request", passages))


async def diff(desk: Desk, _: str) -> None:
    """Show what each of the agent's steps did to files."""
    if not (steps := await step_diffs(desk.runtime)):
        desk.front.say("The agent has changed no file in this session.")
        return
    passages = [Passage(s.diff, f"turn #{s.turn} · {s.tool}", "diff", s.turn) for s in steps]
    desk.front.show(Page("changes to files", passages))
