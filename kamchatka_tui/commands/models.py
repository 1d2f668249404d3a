"""Commands that choose the model."""

import os

from kamchatka_tui.commands.desk import Desk, first_word, whole_number
from kamchatka_tui.commands.frontend import Choice
from kamchatka_tui.errors import ProviderError, UsageError
from kamchatka_tui.launch.connection import UNKNOWN_WINDOW
from kamchatka_tui.launch.counting import offline
from kamchatka_tui.launch.settings import SMALLEST_WINDOW
from kamchatka_tui.providers.endpoints import APIS, Endpoint, resolve

_ANOTHER = Choice("another address", "any server that speaks one of the four APIs")


async def model(desk: Desk, argument: str) -> None:
    """Switch to another model, and keep the context."""
    connection = desk.program.connection
    chosen = _named(desk, argument) if argument else await _pick_model(desk)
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


async def _pick_model(desk: Desk) -> tuple[Endpoint, str] | None:
    from kamchatka_tui.providers.discovery import list_models

    if (endpoint := await _pick_endpoint(desk)) is None:
        return None
    connection, pasted = desk.program.connection, None
    key = connection.key_for(endpoint)
    if not key and not endpoint.local:
        hint = "It is stored for you alone to read, and is sent only to that address."
        pasted = await desk.front.ask_text(f"Paste your key for {endpoint.host}", hint, secret=True)
        if pasted is None:
            return None
        key = pasted = pasted.strip()
    try:
        with desk.runtime.doing("listing models"):
            names, trouble = await desk.agent.until_stopped(list_models(endpoint, key)), ""
    except ProviderError as error:
        names, trouble = [], str(error)
    if names:
        place = await desk.front.choose(f"Models at {endpoint.host}", [*map(Choice, names)])
        name = None if place is None else names[place]
    else:
        name = await desk.front.ask_text("No list of models came. Type a model's name", trouble)
    if not name:
        return None
    if pasted:
        connection.store_key(endpoint, pasted)
    return endpoint, name.strip()


async def _pick_endpoint(desk: Desk) -> Endpoint | None:
    from kamchatka_tui.providers.discovery import find_local

    connection, configured = desk.program.connection, desk.program.settings.providers
    known = list(connection.endpoints.values())
    with desk.runtime.doing("looking for models"):
        running = await find_local(e for e in known if e.name in configured or not offline())
    ready = {e.name: f"running at {e.host}" for e in running}
    for endpoint in known:
        if os.environ.get(endpoint.key_variable or ""):
            ready.setdefault(endpoint.name, f"key found in {endpoint.key_variable}")
        elif connection.key_for(endpoint):
            ready.setdefault(endpoint.name, "key stored")
    if (current := connection.endpoint) and current.name not in connection.endpoints:
        known.insert(0, current)
        ready[current.name] = f"in use at {current.host}"
    known.sort(key=lambda e: (e.name not in ready, e.local))
    choices = [
        Choice(e.name, ready.get(e.name, f"not found at {e.host}" if e.local else "needs a key"))
        for e in known
    ]
    place = await desk.front.choose("Where is your model?", [*choices, _ANOTHER])
    if place is None:
        return None
    return known[place] if place < len(known) else await _ask_for_address(desk)


async def _ask_for_address(desk: Desk) -> Endpoint | None:
    address = await desk.front.ask_text("The server's address", "As in http://localhost:8000/v1")
    if not address:
        return None
    apis = list(APIS)
    if (place := await desk.front.choose("Its API", [*map(Choice, apis)])) is None:
        return None
    endpoints = desk.program.connection.endpoints
    return resolve("any", base_url=address.strip(), api=apis[place], endpoints=endpoints)[0]
