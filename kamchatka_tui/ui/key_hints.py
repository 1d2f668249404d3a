"""Which keys the status line offers."""

from textual.widget import Widget

from kamchatka_tui.ui import keys
from kamchatka_tui.ui.panes.items import ItemPane
from kamchatka_tui.ui.panes.pane import Pane
from kamchatka_tui.ui.prompt_area import PromptArea
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import Hints


def key_hints(services: UiServices, focused: Widget | None, prompt_area: PromptArea) -> Hints:
    """Those of the pane that has the focus, or else of the question or the prompt."""
    keymap = services.keymap
    if isinstance(focused, Pane):
        if focused.typing:
            return [
                ("tool:shell tokens>2000", "or any words"),
                ("enter", "keep"),
                ("escape", "clear"),
            ]
        found = keys.AFTER_A_FILTER if focused.filter and isinstance(focused, ItemPane) else ()
        return [
            *keymap.hints(found, keys.FOOTERS[focused.name or ""]),
            (keymap.first("pane.help"), "help"),
        ]
    if prompt_area.question:
        return prompt_area.question_hints()
    stop = [(keymap.first("prompt.stop"), "stop")] if services.agent.stoppable else []
    pause = [(keymap.first("app.pause"), "pause")] if services.agent.running else []
    return [
        *stop,
        *(() if services.program.paused() else pause),
        *keymap.hints(keys.PROMPT, keys.ANYWHERE),
    ]
