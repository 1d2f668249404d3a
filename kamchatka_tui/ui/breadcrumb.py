"""The line above the panes that says which subagent they show, and leads back."""

from collections.abc import Sequence

from textual.message import Message
from textual.strip import Strip

from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import StaticLines, spread
from kamchatka_tui.views.children import child_name, child_prompt


class Breadcrumb(StaticLines):
    """Hidden while the main thread is in view."""

    class Clicked(Message):
        """The user wants the main thread."""

    def __init__(self, services: UiServices) -> None:
        super().__init__(self._draw_breadcrumb)
        self._services = services
        self.display = False

    def on_click(self) -> None:
        """Go back."""
        self.post_message(self.Clicked())

    def _draw_breadcrumb(self, width: int, palette: Palette) -> Sequence[Strip]:
        if (link := self._services.thread.parent) is None:
            return ()
        context = link.thread.session.context
        left = [
            ("main thread", palette.accent),
            (" › ", palette.muted),
            (child_name(context, link.started), palette.model + BOLD),
            (f"  {child_prompt(context, link.started)}", palette.muted),
        ]
        key = self._services.keymap.first("app.main_thread")
        return [spread(left, [(key, palette.accent), (" back", palette.muted)], width)]
