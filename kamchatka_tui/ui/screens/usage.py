"""What many sessions have cost: the findings, three splits, and the costliest sessions to open."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import ClassVar

from rich.style import Style
from textual.binding import BindingType
from textual.strip import Strip
from textual.widget import Widget

from kamchatka_tui.context.money.spending import Spending
from kamchatka_tui.context.phrases import compact_number, counted, money
from kamchatka_tui.debugger.usage.report import SessionCost, UsageReport, added
from kamchatka_tui.debugger.usage.table import LIST_PRICES, caveats, figures, usage_tables
from kamchatka_tui.ui import keys
from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.lines.frame import CursorLook
from kamchatka_tui.ui.lines.text import BLANK, row
from kamchatka_tui.ui.lines.view import LineView
from kamchatka_tui.ui.screens.dialog import ScrollingDialog
from kamchatka_tui.ui.screens.timeline.details import heading, thin_bar
from kamchatka_tui.ui.screens.timeline.findings import FindingLines, Said
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import (
    Hints,
    Spans,
    StaticLines,
    as_many_as_fit,
    end_of,
    spread,
    width_of,
)
from kamchatka_tui.views.outline_names import file_name

_WIDTH_FOR_A_BAR = 40
_WIDTH_FOR_THE_AGENT = 100
_BAR_CELLS = 10
_GAP = 2


class UsageScreen(ScrollingDialog[Path]):
    """Gives the log of the session that the user picks."""

    DEFAULT_CSS = """
    UsageScreen {
        background: $background;

        .dialog { max-width: 100%; padding: 0 1; }
        .line { height: 1; }
        .splits { height: 30%; max-height: 12; margin-bottom: 1; }
        LineView { height: 1fr; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(keys.MOVING, keys.FOLLOWING, keys.PAGE)

    def __init__(self, services: UiServices, report: UsageReport) -> None:
        total, sessions = report.total, counted(report.session_count, "session")
        cost = f"{total.cost_in_words} in {sessions}" if total.cost else sessions
        super().__init__(services, " · ".join(["usage", cost, *total._replace(cost=0).in_words()]))
        self._report = report
        self._sessions = _SessionList(report.sessions)
        self._splits = StaticLines(self._draw_splits, classes="splits")

    def body(self) -> Iterable[Widget]:
        report = self._report
        said = [Said(figures(report, f.amount), f.text, f.advice) for f in report.findings]
        findings = FindingLines(lambda: said, lambda: ("", ""))
        findings.active = False
        yield StaticLines(self._draw_notes, classes="line")
        yield findings
        yield self._splits
        yield StaticLines(lambda *how: [_heading("Costliest sessions", *how)], classes="line")
        yield self._sessions

    def key_hints(self) -> Hints:
        opening = (self.services.keymap.first("page.follow"), "open its timeline")
        return [("↑↓", "session"), opening, *self.services.keymap.hints(keys.PAGE)]

    def on_line_view_opened(self) -> None:
        self.action_follow()

    def action_follow(self) -> None:
        self.finish(self._report.sessions[self._sessions.cursor or 0].path)

    def action_copy(self) -> None:
        self.services.copy(usage_tables(self._report))

    def _draw_notes(self, width: int, palette: Palette) -> Sequence[Strip]:
        notes = [LIST_PRICES.removesuffix("."), *caveats(self._report)]
        if self._report.unread:
            notes = ["At list prices", *notes[1:]]
        return [row([(as_many_as_fit(notes, width), palette.muted)], width)]

    def _draw_splits(self, width: int, palette: Palette) -> Sequence[Strip]:
        report, cells, rows = self._report, (width - 2 * _GAP) // 3, self._splits.size.height - 1
        splits = {"day": report.by_day, "project": report.by_project, "model": report.by_model}
        columns = [_column(*split, cells, rows, palette) for split in splits.items()]
        return [
            Strip.join(part.adjust_cell_length(cells + _GAP, Style()) for part in parts)
            for parts in zip_longest(*columns, fillvalue=BLANK)
        ]


def _heading(name: str, width: int, palette: Palette) -> Strip:
    return heading([(name, palette.accent + BOLD)], [], width, palette)


def _column(
    noun: str, totals: Mapping[str, Spending], width: int, rows: int, palette: Palette
) -> list[Strip]:
    """As many as fit, and the rest as one."""
    named = [*totals.items()]
    most = max(total.cost for total in totals.values()) or 1
    shown = named if len(named) <= rows else named[: max(rows - 1, 0)]
    lines = [_heading(f"By {noun}", width, palette)]
    for name, total in shown:
        drawn = thin_bar(total.cost / most, _BAR_CELLS) if width >= _WIDTH_FOR_A_BAR else ""
        amount = [(_amount(total), palette.text), (drawn and f" {drawn}", palette.accent)]
        fitting = end_of(name, width - width_of(amount) - 1)
        lines.append(spread([(fitting, palette.text)], amount, width))
    if rest := [total for _, total in named[len(shown) :]]:
        pad = " " * (_BAR_CELLS + 1) * (width >= _WIDTH_FOR_A_BAR)
        amount = [(_amount(added(rest)) + pad, palette.muted)]
        lines.append(spread([(counted(len(rest), f"more {noun}"), palette.muted)], amount, width))
    return lines


def _amount(total: Spending) -> str:
    if not total.cost:
        return f"{compact_number(total.input + total.output)} tokens"
    return total.about + money(total.cost)


class _SessionList(LineView, can_focus=False):
    cursor_look = CursorLook.BAR

    def __init__(self, sessions: Sequence[SessionCost]) -> None:
        super().__init__()
        self._sessions = sessions

    def on_mount(self) -> None:
        self.move_cursor(0)

    def entry_count(self) -> int:
        return len(self._sessions)

    def entry_key(self, index: int) -> Hashable:
        return index

    def entry_background(self, index: int) -> Style | None:
        return self.palette.cursor if index == self.cursor else None

    def entry_source(self, index: int) -> str:
        return str(self._sessions[index].path)

    def render_entry(self, index: int, width: int) -> Sequence[Strip]:
        session, palette = self._sessions[index], self.palette
        cells = max(len(_amount(each.spent)) for each in self._sessions)
        left: Spans = [
            (_amount(session.spent).rjust(cells), palette.text + BOLD),
            (f"  {session.day}  ", palette.muted),
            (session.title or session.path.stem, palette.user),
        ]
        facts = [file_name(session.project)]
        if width >= _WIDTH_FOR_THE_AGENT:
            facts += [session.agent, counted(session.spent.requests, "request")]
        return [spread(left, [(f" {' · '.join(filter(None, facts))}", palette.muted)], width)]
