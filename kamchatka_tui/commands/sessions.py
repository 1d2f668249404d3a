"""Commands on the session as a whole."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

from kamchatka_tui.agent.outcome import Result
from kamchatka_tui.commands.desk import Desk
from kamchatka_tui.commands.frontend import Choice
from kamchatka_tui.commands.machine import OWN_COMMAND_LABEL
from kamchatka_tui.context.content import whole_text, words_of
from kamchatka_tui.context.echoes import distinctive_terms, find_echoes
from kamchatka_tui.context.items import Actor
from kamchatka_tui.context.phrases import counted, holds, numbers
from kamchatka_tui.errors import SessionBusyError, UsageError
from kamchatka_tui.store.sessions import SavedSession
from kamchatka_tui.views.items import title
from kamchatka_tui.views.transcript import transcript
from kamchatka_tui.workspace.files import explained, write_atomically

_AGES = (("day", 86_400), ("hour", 3_600), ("minute", 60))


async def retry(desk: Desk, _: str) -> Result:
    """Ask again on the context as it is now."""
    return await desk.agent.retry()


async def new(desk: Desk, _: str) -> None:
    """Begin another session."""
    async with desk.agent.at_rest():
        desk.program.switch_to(desk.program.opener.open())
    desk.front.say("This is a new session. /resume goes back to an earlier one.")


async def branch(desk: Desk, _: str) -> None:
    """Carry on in a copy of the session."""
    parent = desk.session
    async with desk.agent.at_rest():
        desk.program.switch_to(desk.program.opener.branch(parent.log.path))
    desk.front.say(f"This is now a copy, {desk.session.id}. The original is {parent.id}.")


async def resume(desk: Desk, name: str) -> None:
    """Carry on in an earlier session. One that another process has open can be branched."""
    opener = desk.program.opener
    path = opener.saved.named(name) if name else await _pick_session(desk)
    if path is None or path == desk.session.log.path:
        return
    async with desk.agent.at_rest():
        try:
            session = opener.open(path)
        except SessionBusyError:
            if not await desk.confirm("That session is open elsewhere.", "Carry on in a copy"):
                return
            session = opener.branch(path)
        desk.program.switch_to(session)
    desk.front.say(f"Resumed {session.id}, with {counted(len(session.context), 'item')}.")


async def export(desk: Desk, name: str) -> None:
    """Write the session as Markdown."""
    session, workspace = desk.session, desk.runtime.workspace
    path = workspace.resolve(name)
    if path == session.log.path:
        raise UsageError("That is the session's own log. Give another name, such as session.md.")
    if path.exists() and not await desk.confirm(f"{name} exists.", "Overwrite it"):
        return
    text = transcript(session.id, session.context, session.events)
    with explained(f"write {name}"):
        write_atomically(path, text.encode())
    desk.front.say(f"Wrote {workspace.name(path)}.")


async def redact(desk: Desk, word: str) -> None:
    """Erase an item from all that is stored."""
    session, item = desk.session, desk.item(word)
    heading = f"Erase #{item.id} and all its versions from the log? This cannot be undone."
    if not await desk.confirm(heading, "Erase it", title(session.context, item, Actor.USER)):
        return
    contents = [version.content for version in item.versions]
    typed = [text for text in map(words_of, contents) if text.strip()]
    if item.label == OWN_COMMAND_LABEL:
        typed += [text.removeprefix("$ ").partition("\n")[0] for text in typed]
    async with desk.agent.at_rest():
        desk.runtime.memory.forget_prompts(typed)
        session.redact(item.id)
    others = [other for other in session.context if other.id != item.id]
    terms = set().union(*map(distinctive_terms, contents))
    texts = [text for text in map(whole_text, contents) if text.strip()]
    repeats = {
        *find_echoes(session.context, terms, others).ids,
        *(
            other.id
            for other in others
            if any(holds(whole_text(v.content), text) for text in texts for v in other.versions)
        ),
    }
    said = f"Erased #{item.id}."
    if repeats:
        said += f" Some of it is repeated in {numbers(repeats)}: look, and /redact those too."
    desk.front.mark(sorted(repeats))
    desk.front.say(said)


async def _pick_session(desk: Desk) -> Path | None:
    everything = await asyncio.to_thread(list, desk.program.opener.saved)
    saved = [one for one in everything if one.path != desk.session.log.path]
    if not saved:
        raise UsageError("There is no earlier session in this folder.")
    choices = [Choice(one.title, _facts(one), one.holds) for one in saved]
    place = await desk.front.choose("Resume a session", choices)
    return None if place is None else saved[place].path


def _facts(saved: SavedSession) -> str:
    seconds = (datetime.now(UTC) - saved.modified).total_seconds()
    ages = (f"{counted(int(seconds // n), unit)} ago" for unit, n in _AGES if seconds >= n)
    size = f"{max(saved.size // 1000, 1):,} kB"
    return " · ".join(filter(None, (next(ages, "just now"), saved.model, size, saved.id)))
