"""The lines under the panes that say what is paused and why, and which breakpoints are set."""

from collections.abc import Sequence

from rich.style import Style
from textual.strip import Strip

from kamchatka_tui.agent.loop import Agent
from kamchatka_tui.agent.signals import SessionOpened, Signal, StatusChanged
from kamchatka_tui.context.events import Paused
from kamchatka_tui.context.phrases import counted, one_line
from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.lines.text import row
from kamchatka_tui.ui.panes.pane import Pane
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import Hints, Spans, StaticLines, hint_spans, spread, width_of
from kamchatka_tui.views.events import where_paused

_BADGE = BOLD + Style(reverse=True)


def paused_agent(services: UiServices) -> Agent | None:
    """The one in view if it is paused, or else the first that is."""
    return services.agent if services.agent.paused else next(iter(services.program.paused()), None)


class PauseBar(StaticLines):
    """Hidden unless something is paused, is about to be, or has a breakpoint."""

    def __init__(self, services: UiServices) -> None:
        super().__init__(self._draw_rows)
        self._services = services
        self.display = False
        services.marks.listeners.append(self.renew)

    def on_signal(self, signal: Signal) -> None:
        if isinstance(signal, Paused | StatusChanged | SessionOpened):
            self.renew()

    def renew(self) -> None:
        """Take as many lines as there is news for."""
        stepper = self._services.agent.stepper
        if paused_agent(self._services):
            height = 2
        else:
            height = (stepper.wanted is not None) + bool(stepper.breakpoints.all())
        if height or self.display:
            self.display, self.styles.height = height > 0, height
            self.refresh()

    def _draw_rows(self, width: int, palette: Palette) -> Sequence[Strip]:
        services = self._services
        if (agent := paused_agent(services)) and (pause := agent.stepper.pause):
            keys = hint_spans(self._keys(agent, pause), width, palette)
            points = self._breakpoints(width - width_of(keys) - 2, palette)
            return [row(self._state(agent, pause, palette), width), spread(points, keys, width)]
        rows = []
        if services.agent.stepper.wanted:
            state = [(" PAUSING ", palette.muted + _BADGE), (" before the next request", Style())]
            keys = hint_spans([(services.keymap.first("app.continue"), "cancel")], width, palette)
            rows.append(spread(state, keys, width))
        keys = hint_spans([("/unbreak", "clears")], width, palette)
        if points := self._breakpoints(width - width_of(keys) - 2, palette):
            rows.append(spread(points, keys, width))
        return rows

    def _state(self, agent: Agent, pause: Paused, palette: Palette) -> Spans:
        link, paused = agent.thread.parent, len(self._services.program.paused())
        name = link.name if link else "the main thread"
        who = "" if agent is self._services.agent else f" {name},"
        return [
            (f" {paused} PAUSED " if paused > 1 else " PAUSED ", palette.warning + _BADGE),
            (f"{who} {one_line(where_paused(pause), 200)}", palette.warning),
        ]

    def _keys(self, agent: Agent, pause: Paused) -> Hints:
        services, key = self._services, self._services.keymap.first
        in_view, hints = agent is services.agent, []
        if not in_view or (pause.ids and services.marks.current not in pause.ids):
            hints.append((key("app.pause"), "show"))
        elif not isinstance(self.screen.focused, Pane):
            hints.append((key("app.context"), "edit"))
        if in_view or services.thread.parent is None:
            hints += [(key("app.step"), "step"), (key("app.continue"), "continue")]
        return hints

    def _breakpoints(self, room: int, palette: Palette) -> Spans:
        """As many as fit whole, and a count of the rest."""
        texts = [one_line(p.text) for p in self._services.agent.stepper.breakpoints.all()]
        for shown in range(len(texts), 0, -1):
            more = f" · {len(texts) - shown} more" if texts[shown:] else ""
            spans = [
                ("● break ", palette.error),
                (" · ".join(texts[:shown]), palette.text),
                (more, palette.muted),
            ]
            if width_of(spans) <= room:
                return spans
        return [(f"● {counted(len(texts), 'breakpoint')}", palette.error)] if texts else []
