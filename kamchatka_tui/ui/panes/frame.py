"""The border around a pane, with its title and its filter."""

from typing import Any

from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from kamchatka_tui.ui.lines.text import safe
from kamchatka_tui.ui.lines.view import LineView
from kamchatka_tui.ui.panes.pane import Pane

_ROOM_FOR_CORNERS = 8
_ROWS_THAT_DIFFER = 3


def set_titles(widget: Widget, title: str, subtitle: str = "") -> None:
    """Write in a border. Textual would read a plain string as markup."""
    widget.border_title = Content(safe(title).replace("\n", " "))
    widget.border_subtitle = Content(safe(subtitle).replace("\n", " ")) if subtitle else None


class PaneFrame(Vertical):
    """Holds a pane, and whatever stands above and below it."""

    def __init__(self, pane: Pane[Any], *children: Widget) -> None:
        super().__init__(*children or [pane], id=pane.name)
        self.pane = pane
        self._more_below = False
        self._titles: tuple[str, list[tuple[str, str]]] = ("", [])

    def render_lines(self, crop: Region) -> list[Strip]:
        """Paint the border. Its rows between the top and the bottom are all alike."""
        if crop != self.outer_size.region or crop.height < _ROWS_THAT_DIFFER:
            return super().render_lines(crop)
        top, sides = super().render_lines(crop._replace(height=2))
        bottom = super().render_lines(crop._replace(y=crop.height - 1, height=1))
        return [top, *[sides] * (crop.height - 2), *bottom]

    def on_mount(self) -> None:
        self.on_pane_changed()

    def on_line_view_more_below(self, event: LineView.MoreBelow) -> None:
        """Say that more has arrived below a view that was scrolled up."""
        self._more_below = event.more
        self.on_pane_changed()

    def on_pane_changed(self) -> None:
        """Write the title, and under the pane its filter, its news or its footnote."""
        if (titles := (self.pane.title, self._subtitle())) != self._titles:
            self._titles = titles  # Setting them repaints the frame.
            set_titles(self, titles[0])
            if titles[1]:
                self.border_subtitle = Content.assemble(*titles[1])

    def _subtitle(self) -> list[tuple[str, str]]:
        pane = self.pane
        if pane.filter or pane.typing:
            found = f" · {len(pane.rows):,} found" if pane.filter and not pane.filter_error else ""
            room = max(self.size.width - len(found) - _ROOM_FOR_CORNERS, 1)
            left, right = map(safe, pane.typed.within(room))
            if not pane.typing:
                return [(f"/{left}{right}{found}", "")]
            return [(f"/{left}", ""), (right[:1] or " ", "reverse"), (right[1:] + found, "")]
        if self._more_below and pane.selected is None:
            return [("↓ more has arrived", "")]
        return [(pane.footnote, "$foreground 60%")] if pane.footnote else []
