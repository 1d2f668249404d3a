"""Commands that choose the model."""

from kamchatka_tui.commands.desk import Desk, first_word, whole_number
from kamchatka_tui.commands.model_picker import pick_model
from kamchatka_tui.errors import ProviderError, UsageError
from kamchatka_tui.launch.connection import UNKNOWN_WINDOW
from kamchatka_tui.launch.settings import SMALLEST_WINDOW
from kamchatka_tui.providers.endpoints import Endpoint, resolve


async def model(desk: Desk, argument: str) -> None:
    """Switch to another model, and keep the context."""
    connection = desk.program.connection
    chosen = _named(desk, argument) if argument else await pick_model(desk)
    if chosen is None:
        return
    async with desk.agent.alone():
        await connection.connect(*chosen)
        await connection.described()
    said = f"The model is now {desk.runtime.connected_model().name}, at {chosen[0].host}."
    if argument and not await _may_exist(desk, *chosen):
        said += " That is not among its models, so check the name: /model lists them."
    elif desk.program.options.interactive:
        connection.remember()
        said += " Later sessions start with it."
    desk.front.say(said)
    if desk.session.meter.window is None:
        await _ask_for_window(desk)


async def window(desk: Desk, word: str) -> None:
    """Say how many tokens the model's window holds."""
    digits = word.lower().removesuffix("k")
    tokens = whole_number(digits, "a number of tokens, such as 32000")
    tokens *= 1 if digits == word else 1000
    if tokens < SMALLEST_WINDOW:
        raise UsageError(f"A window has at least {SMALLEST_WINDOW:,} tokens. Try /window 32000.")
    async with desk.agent.alone():
        await desk.program.connection.set_window(tokens)
    desk.front.say(f"This model's window is {tokens:,} tokens from now on.")


def _named(desk: Desk, argument: str) -> tuple[Endpoint, str]:
    connection, (first, rest) = desk.program.connection, first_word(argument)
    if "://" in first:
        name, api = first_word(rest)
        return resolve(name, base_url=first, api=api or None, endpoints=connection.endpoints)
    if connection.endpoint and first.partition("/")[0] not in connection.endpoints:
        return connection.endpoint, argument
    return resolve(argument, base_url=None, api=None, endpoints=connection.endpoints)


async def _may_exist(desk: Desk, endpoint: Endpoint, name: str) -> bool:
    from kamchatka_tui.providers.discovery import list_models

    try:
        listing = list_models(endpoint, desk.program.connection.key_for(endpoint))
        names = await desk.agent.until_stopped(listing)
    except ProviderError:
        return True
    # A list may give a longer form of the name, with a tag or a date.
    return not names or any(listed.startswith(name) for listed in names)


async def _ask_for_window(desk: Desk) -> None:
    title, hint = "How many tokens does its window hold?", "The endpoint does not say."
    interactive = desk.program.options.interactive
    if interactive and (size := await desk.front.ask_text(title, hint)):
        await window(desk, size.strip())
    else:
        desk.front.say(UNKNOWN_WINDOW)
