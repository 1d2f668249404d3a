"""Every action and command, by name."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from kamchatka_tui.commands.frontend import Choice
from kamchatka_tui.commands.registry import COMMANDS, Command
from kamchatka_tui.ui import keys
from kamchatka_tui.ui.bench import Bench
from kamchatka_tui.ui.panes.items import ItemPane
from kamchatka_tui.ui.panes.pane import Pane
from kamchatka_tui.ui.prompt import Prompt
from kamchatka_tui.ui.theme import theme_called

if TYPE_CHECKING:
    from kamchatka_tui.ui.workbench import Workbench

_Entry = tuple[Choice, Callable[[], Awaitable[object]]]


async def run_from_palette(bench: Bench, workbench: "Workbench") -> None:
    """Let the user pick an action or a command, and run it."""
    entries = list(_entries(bench, workbench))
    place = await bench.desk.front.choose("palette", [choice for choice, _ in entries])
    if place is not None:
        await entries[place][1]()


def _entries(bench: Bench, workbench: "Workbench") -> Iterator[_Entry]:
    focused = workbench.focused
    pane = focused.name if isinstance(focused, Pane) else "context"
    items = focused.name if isinstance(focused, ItemPane) else "context"
    in_panes = {
        keys.ITEMS: items,
        keys.CONTEXT: "context",
        keys.CHAT: "chat",
        keys.EVENTS: "events",
        keys.PANE: pane,
    }

    async def in_pane(name: str, action: str) -> None:
        workbench.focus_pane(name)
        await workbench.frames[name].pane.run_action(action)

    def choice(key: keys.Key) -> Choice:
        return Choice(key.summary, ", ".join(bench.keymap.all_of(key)))

    for group, name in in_panes.items():
        yield from ((choice(key), partial(in_pane, name or "", key.action)) for key in group)
    for key in (*keys.ANYWHERE, *keys.BESIDE_THE_PROMPT):
        owner = workbench if hasattr(workbench, f"action_{key.action}") else bench.app
        yield choice(key), partial(owner.run_action, key.action)
    editor = keys.EXTERNAL_EDITOR
    yield choice(editor), partial(workbench.dock.prompt.run_action, editor.action)
    for theme in ("dark", "light"):
        yield Choice(f"use the {theme} theme"), partial(_use_theme, bench, theme)
    for command in COMMANDS.values():
        yield Choice(command.form, command.summary), partial(_begin, workbench, command)


async def _use_theme(bench: Bench, name: str) -> None:
    bench.app.theme = theme_called(name).name
    bench.desk.runtime.memory.choices.update(lambda _: {"theme": name})


async def _begin(workbench: "Workbench", command: Command) -> None:
    if command.needs_argument:
        workbench.action_to_prompt()
        workbench.dock.offer(f"/{command.name} ")
    else:
        workbench.post_message(Prompt.Submitted(f"/{command.name}"))
