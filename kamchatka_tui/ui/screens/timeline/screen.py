"""The findings, the chart, the request at its cursor and two lists, with the keys for them all."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.strip import Strip
from textual.widget import Widget

from kamchatka_tui.commands.frontend import Page, Passage
from kamchatka_tui.commands.timeline import can_replay, read_timeline, replay_in_words
from kamchatka_tui.debugger.timeline.costliest import Group
from kamchatka_tui.debugger.timeline.findings import ADVICE, Finding, Report
from kamchatka_tui.debugger.timeline.table import tables
from kamchatka_tui.debugger.timeline.totals import Landmark, Timeline
from kamchatka_tui.errors import UsageError
from kamchatka_tui.thread.signals import SessionOpened, Signal
from kamchatka_tui.ui import keys
from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.debouncer import Debouncer
from kamchatka_tui.ui.panes.frame import set_titles
from kamchatka_tui.ui.prompt.area import PromptArea
from kamchatka_tui.ui.screens.dialog import Dialog
from kamchatka_tui.ui.screens.timeline import details
from kamchatka_tui.ui.screens.timeline.chart import Chart
from kamchatka_tui.ui.screens.timeline.details import GroupList, ToolList
from kamchatka_tui.ui.screens.timeline.findings import FindingLines, Said
from kamchatka_tui.ui.screens.timeline.plot import CURSOR, SIGNS
from kamchatka_tui.ui.screens.timeline.savings import Savings
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import Hints, StaticLines
from kamchatka_tui.ui.terminal.textual_patches import PatchedScreen

_SECONDS_BETWEEN_READINGS = 0.5
_LEAPS_ACROSS = 10
_ROWS_FOR_EVERYTHING = 36
_REPLAYING = ("Working out what eliding old results would have saved…", "")
_NO_REPLAY = ("", "")
_BARS = (
    "Each bar is one request to the model, as high as the tokens that it carried. The heights and "
    "the totals are the provider's counts. The split by kind and by item is an estimate.\n\n"
    "A finding's amount is its part of the bill. An item pays for its tokens in each request that "
    "carried it, and what a lost cache cost is counted apart. The replay sends nothing. It keeps "
    "the logged steps and cache losses, and cannot show whether the task would have gone as well."
)
_EXPLANATIONS = {
    Landmark.EDIT: ": items were elided, dropped or revised",
    Landmark.CACHE_BREAK: ": more of the request was paid for in full",
    Landmark.ESTIMATE: ": the provider gave no count",
}


async def open_timeline(services: UiServices, prompt_area: PromptArea) -> None:
    """Show the timeline of the thread in view, once, however often its key was pressed."""
    report = await read_timeline(services.session)
    await prompt_area.pause_in_typing()
    if not any(isinstance(screen, TimelineScreen) for screen in services.app.screen_stack):
        await services.app.push_screen(TimelineScreen(services, report))


class TimelineScreen(Dialog[None], PatchedScreen[None]):
    """The chart and the lists of costs, which follow the thread in view while the agent works."""

    DEFAULT_CSS = """
    TimelineScreen {
        background: $background;

        .dialog { max-width: 100%; padding: 0 1; }
        .purposes { height: 1; }
        Chart { height: 1fr; }
        .request { height: 20%; max-height: 7; }
        .costs { height: 25%; min-height: 2; }
        .costs StaticLines { height: 1; }
        .items { width: 7fr; }
        .tools { width: 3fr; padding-left: 1; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(
        keys.TIMELINE, keys.MOVING, keys.FOLLOWING, keys.PAGE
    )

    def __init__(self, services: UiServices, report: Report) -> None:
        super().__init__(services, _title(report.timeline))
        self.report = report
        self._replay = _NO_REPLAY
        self._reopened = False
        self._findings = FindingLines(self._said, lambda: self._replay)
        self._chart = Chart(report.timeline)
        self._details = StaticLines(self._draw_details, classes="request")
        self._items = GroupList(report, report.bill.groups, "No item has been sent.")
        self._tools = ToolList(report, report.timeline.unused_tools, "None.")
        self._list: FindingLines | GroupList | ToolList = self._findings
        self._savings = Savings(services.env)
        self._only_sent = False
        self._news = ""
        self._reading = Debouncer(self, _SECONDS_BETWEEN_READINGS, self._read, services.pace)

    @property
    def timeline(self) -> Timeline:
        return self._chart.timeline

    def body(self) -> Iterable[Widget]:
        yield StaticLines(
            lambda width, palette: [details.purposes(self.timeline, width, palette)],
            classes="purposes",
        )
        yield self._findings
        yield self._chart
        yield self._details
        items = Vertical(StaticLines(self._draw_items_heading), self._items, classes="items")
        tools = Vertical(StaticLines(self._draw_tools_heading), self._tools, classes="tools")
        tools.display = bool(self.timeline.unused_tools)
        yield Horizontal(items, tools, classes="costs")

    def key_hints(self) -> Hints:
        key, on_tools = self.services.keymap.first, self._list is self._tools
        zoom = [(key("timeline.zoom"), "zoom")] if self._chart.is_crowded else []
        following = self._next_list()
        name = {self._findings: "findings", self._items: "items", self._tools: "tools"}[following]
        other = [(key("timeline.other_list"), name)] if following is not self._list else []
        jump = (f"{key('timeline.previous_mark')} {key('timeline.next_mark')}", "jump")
        chart = [(key("timeline.help"), "help"), ("←→", "move"), (key("page.follow"), "context")]
        if self._list is self._findings:
            has_remedy = self._finding and self._finding.remedy
            remedy = [(key("timeline.leave_out"), "do it")] if has_remedy else []
            own = [("↑↓", "finding"), *remedy, (key("timeline.open"), "show it"), *other]
            return [*own, *chart, jump, *zoom, *self.services.keymap.hints(keys.PAGE)]
        return [
            (key("timeline.leave_out"), "off" if on_tools else "elide"),
            *other,
            *chart,
            jump,
            *zoom,
            (key("timeline.bring_back"), "on" if on_tools else "restore"),
            *self.services.keymap.hints(keys.TIMELINE, keys.PAGE),
        ]

    def on_mount(self) -> None:
        self.services.program.listeners.append(self._on_signal)
        self._on_signal(None)
        self._begin()

    def on_unmount(self) -> None:
        with suppress(ValueError):  # The app has closed.
            self.services.program.listeners.remove(self._on_signal)

    def on_resize(self) -> None:
        self._turn_to(self._list)
        self.call_after_refresh(self.hint_line.refresh)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if isinstance(event.widget, FindingLines | GroupList | ToolList):
            self._turn_to(event.widget)

    def on_chart_pointed(self, event: Chart.Pointed) -> None:
        self._go_to(event.index)

    def on_line_view_cursor_moved(self) -> None:
        if self._savings.withdraw_question():
            self._say("")

    def on_line_view_opened(self) -> None:
        self.action_open()

    def action_next_request(self) -> None:
        self._go_to(self._chart.cursor + 1)

    def action_previous_request(self) -> None:
        self._go_to(self._chart.cursor - 1)

    def action_leap_on(self, direction: int = 1) -> None:
        """Go a tenth of the way across the chart."""
        columns = self._chart.columns()
        in_view = columns[-1].stop - columns[0].start if columns else 0
        self._go_to(self._chart.cursor + direction * max(in_view // _LEAPS_ACROSS, 1))

    def action_leap_back(self) -> None:
        self.action_leap_on(-1)

    def action_next_mark(self) -> None:
        here = self._chart.cursor
        self._go_to(min((at for at in self._at_landmarks() if at > here), default=here))

    def action_previous_mark(self) -> None:
        here = self._chart.cursor
        self._go_to(max((at for at in self._at_landmarks() if at < here), default=here))

    def action_first(self) -> None:
        self._go_to(0)

    def action_last(self) -> None:
        self._go_to(len(self.timeline.steps) - 1)

    def action_zoom(self) -> None:
        self._chart.zoomed = not self._chart.zoomed
        self._chart.refresh()

    def action_cursor_down(self) -> None:
        self._list.action_cursor_down()
        self._follow_finding()

    def action_cursor_up(self) -> None:
        self._list.action_cursor_up()
        self._follow_finding()

    def action_page_down(self) -> None:
        self._list.action_page_down()
        self._follow_finding()

    def action_page_up(self) -> None:
        self._list.action_page_up()
        self._follow_finding()

    def action_other_list(self) -> None:
        self._turn_to(self._next_list())

    def action_only_sent(self) -> None:
        """List only the items that are still sent, or all again."""
        self._only_sent = not self._only_sent
        self._show(self.report)

    def action_follow(self) -> None:
        """Open the context that the request at the cursor carried."""
        from kamchatka_tui.ui.screens.past_context import show_context_then

        if self.timeline.steps:
            request = self.timeline.steps[self._chart.cursor].request
            self.services.run_in_background(lambda: show_context_then(self.services, request))

    def action_open(self) -> None:
        """Go to a finding's place, or open a row's costliest item."""
        self._follow_finding()
        if (finding := self._finding) and finding.item:
            self.services.frontend.inspect(finding.item)
        elif finding:
            self.action_follow()
        elif isinstance(what := self._chosen, tuple) and what:
            self.services.frontend.inspect(what[0])

    def action_help(self) -> None:
        self.services.frontend.show(help_page(self.services.keymap))

    def action_copy(self) -> None:
        replay = "" if self._replay == _REPLAYING else " ".join(self._replay).strip()
        self.services.copy(tables(self.report, replay))

    def action_leave_out(self) -> None:
        key, what = self.services.keymap.first("timeline.leave_out"), self._chosen
        if finding := self._finding:
            self._change(lambda: self._remedy(finding, key))
        elif what:
            self._change(lambda: self._savings.leave_out(what, key))
        elif what is not None:
            self.services.toast(f"The set-up cannot be elided. {ADVICE['set-up']}")

    def action_bring_back(self) -> None:
        if what := self._chosen:
            key = self.services.keymap.first("timeline.bring_back")
            self._change(lambda: self._savings.bring_back(what, key))

    def action_undo(self) -> None:
        self._change(lambda: self._savings.undo(self.services.keymap.first("timeline.undo")))

    @property
    def _finding(self) -> Finding | None:
        """The finding that a key would act on."""
        found = self.report.findings[self._findings.cursor :]
        return found[0] if found and self._list is self._findings else None

    @property
    def _chosen(self) -> tuple[int, ...] | str | None:
        """The items or the tool that a key would act on. The set-up has no items."""
        if self._list is self._items and (group := self._items.chosen):
            return group.items
        tool = self._tools.chosen if self._list is self._tools else None
        return str(tool.what) if tool else None

    @property
    def _has_room(self) -> bool:
        return self.app.size.height >= _ROWS_FOR_EVERYTHING

    def _lists(self) -> list[FindingLines | GroupList | ToolList]:
        findings = [self._findings] if self.report.findings else []
        return [*findings, self._items, *([self._tools] if self._tools.costs else [])]

    def _next_list(self) -> FindingLines | GroupList | ToolList:
        lists = self._lists()
        return lists[(lists.index(self._list) + 1) % len(lists) if self._list in lists else 0]

    def _turn_to(self, chosen: FindingLines | GroupList | ToolList) -> None:
        """A low screen has room for the findings, or for all that is under the chart."""
        self._list = chosen
        for each in (self._findings, self._items, self._tools):
            each.active = each is chosen
            each.entries_changed()
        self._findings.display = self._has_room or chosen is self._findings
        for below in self.query(".request, .costs"):
            below.display = self._has_room or chosen is not self._findings
        self.hint_line.refresh()

    def _follow_finding(self) -> None:
        if finding := self._finding:
            self._point_at(finding.step)
            self.hint_line.refresh()
            self.on_line_view_cursor_moved()

    async def _remedy(self, finding: Finding, key: str) -> str:
        if finding.remedy is None:
            raise UsageError(f"No key mends this one. {finding.advice}".strip())
        return await self._savings.remedy(finding.remedy.change, key)

    def _said(self) -> Sequence[Said]:
        key, figures = self.services.keymap.first, self.report.figures
        do, undo = key("timeline.leave_out"), f"{key('timeline.undo')} undoes."
        return [
            Said(
                figures(amount),
                text,
                advice,
                notes,
                do,
                f"{remedy.effect} {undo}" if remedy else "",
            )
            for amount, text, advice, _, _, remedy, notes in self.report.findings
        ]

    def _begin(self) -> None:
        """Turn to a session's findings, and replay it in the background."""
        self._replay = _REPLAYING if can_replay(self.services.thread, self.timeline) else _NO_REPLAY
        self._turn_to(self._lists()[0])
        self.run_worker(self._make_replay(), "replay", "replay", exclusive=True)

    async def _make_replay(self) -> None:
        if self._replay == _REPLAYING:
            self._replay = await replay_in_words(self.services.session, self.timeline)
            self._findings.entries_changed()

    def _go_to(self, index: int) -> None:
        """Move along the chart, with the request's details in view."""
        if not self._details.display:
            self._turn_to(self._items)
        self._point_at(index)

    def _point_at(self, index: int) -> None:
        self._chart.cursor = max(min(index, len(self.timeline.steps) - 1), 0)
        self._chart.refresh()
        self._details.refresh()

    def _at_landmarks(self) -> Iterable[int]:
        landmarks = self.timeline.landmarks
        return (
            at
            for landmark in landmarks
            if landmark is not Landmark.ESTIMATE
            for at in landmarks[landmark]
        )

    def _change(self, change: Callable[[], Awaitable[str]]) -> None:
        async def make() -> None:
            self._say(await change())
            await self._reading.now()

        self.services.run_in_background(make)

    def _say(self, news: str) -> None:
        self._news = news
        set_titles(self.frame, _title(self.timeline), news)

    def _on_signal(self, signal: Signal | None) -> None:
        if isinstance(signal, SessionOpened):
            self._savings, self._reopened = Savings(self.services.env), True
        if self._reopened or self.services.session.context.seq != self.timeline.context.seq:
            self._reading.soon()

    async def _read(self) -> None:
        reopened, self._reopened = self._reopened, False
        self._show(await read_timeline(self.services.session))
        if reopened:
            self._begin()

    def _show(self, report: Report) -> None:
        """A cursor on the last request stays on the last."""
        at_end = self._chart.cursor >= len(self.timeline.steps) - 1
        self.report, self._chart.timeline = report, (timeline := report.timeline)
        self._point_at(len(timeline.steps) if at_end else self._chart.cursor)
        self._items.show(report, self._listed(report.bill.groups))
        self._tools.show(report, timeline.unused_tools)
        self._say(self._news)
        for column in self.query(".tools"):
            column.display = bool(timeline.unused_tools)
        self._turn_to(self._list if self._list in self._lists() else self._items)
        self.query(StaticLines).refresh()

    def _listed(self, groups: Sequence[Group]) -> Sequence[Group]:
        return [group for group in groups if group.is_sent] if self._only_sent else groups

    def _draw_details(self, width: int, palette: Palette) -> Sequence[Strip]:
        if not self.timeline.steps:
            return []
        height = self._details.size.height
        return details.step_lines(self.timeline, self._chart.cursor, width, height, palette)

    def _draw_items_heading(self, width: int, palette: Palette) -> Sequence[Strip]:
        name = "Costliest items" + ", still sent" * self._only_sent
        timeline = self.timeline
        all_called = timeline.steps and timeline.context.tools and not timeline.unused_tools
        how = [("every tool was called · " * bool(all_called) + "~size × requests", palette.muted)]
        return [details.heading([(name, palette.accent + BOLD)], how, width - 1, palette)]

    def _draw_tools_heading(self, width: int, palette: Palette) -> Sequence[Strip]:
        name = [("Tools never called", palette.accent + BOLD)]
        return [details.heading(name, [], width - 1, palette)]


def _title(timeline: Timeline) -> str:
    return " · ".join(["timeline", *timeline.total.in_words()])


def help_page(keymap: keys.Keymap) -> Page:
    signs = [
        f"{CURSOR}  cursor: {keymap.first('page.follow')} opens the context as it was then",
        *(
            f"{sign}  {landmark}{_EXPLANATIONS.get(landmark, '')}"
            for landmark, sign in SIGNS.items()
        ),
    ]
    table = keymap.table(keys.TIMELINE, keys.PAGE)
    passages = [Passage(_BARS), Passage("\n".join(signs), "Signs"), Passage(table, "Keys")]
    return Page("timeline · help", passages)
