"""The result of `/why`. It narrows each cause to lines while it is open."""

import asyncio
from collections.abc import Coroutine, Iterable, Iterator
from typing import Any, ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from kamchatka_tui.agent.run_result import RunStopped, StopReason
from kamchatka_tui.agent.signals import Progress, Signal
from kamchatka_tui.agent.why import report
from kamchatka_tui.agent.why.experiment import Experiment, Trial
from kamchatka_tui.agent.why.plan import folded_into
from kamchatka_tui.commands.env import CommandEnv
from kamchatka_tui.commands.frontend import Passage
from kamchatka_tui.context.items import Actor, Item, Kind
from kamchatka_tui.context.lines import find_line, item_lines
from kamchatka_tui.context.phrases import counted, sentence
from kamchatka_tui.errors import KamchatkaError
from kamchatka_tui.ui import keys
from kamchatka_tui.ui.lines.document import Section
from kamchatka_tui.ui.panes.frame import set_titles
from kamchatka_tui.ui.screens.composer import revise
from kamchatka_tui.ui.screens.dialog import ScrollingDialog
from kamchatka_tui.ui.screens.passages import ChoosingDocument, section
from kamchatka_tui.ui.screens.why_page import cause_section, comparison, run_sections
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import Hints
from kamchatka_tui.views.items import remarks


class WhyScreen(ScrollingDialog[Item]):
    """Its result is a cause to follow back to its own source."""

    DEFAULT_CLASSES = "-column"
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(keys.WHY)

    def __init__(self, services: UiServices, env: CommandEnv, experiment: Experiment) -> None:
        self._heading = report.title(experiment.claim)
        super().__init__(services, self._heading)
        self._env = env
        self._experiment = experiment
        self._document = ChoosingDocument()
        self._requests: asyncio.Task[None] | None = None
        self._doing = ""
        self._revising = asyncio.Lock()
        self._advice: dict[int, str] = {}
        self._after: Trial | None = None

    @property
    def gist(self) -> str:
        """What is worth keeping in the chat."""
        said = [report.finding(self._experiment), report.guilty_lines(self._experiment)]
        return " ".join(filter(None, [*said, *self._advice.values()]))

    def body(self) -> Iterable[Widget]:
        yield self._document

    def key_hints(self) -> Hints:
        keymap, cause = self.services.keymap, self._cause
        acts = [keys.REVISE_THE_CAUSE] if cause else []
        acts += [keys.FOLLOW_THE_CAUSE] if cause and self._has_a_source(cause) else []
        close = (keymap.first("page.close"), "stop and close" if self._doing else "close")
        return [*keymap.hints(acts), ("↑↓", "move"), (keymap.first("page.copy"), "copy"), close]

    def on_mount(self) -> None:
        self._env.thread.listeners.append(self._on_signal)
        self._start("finding the lines", self._narrow())
        self._document.move_cursor(min(len(self._experiment.causes), 1))

    def on_unmount(self) -> None:
        self._env.thread.listeners.remove(self._on_signal)
        if self._requests:
            self._requests.cancel()

    def action_copy(self) -> None:
        self.services.copy(self._document.entry_source(self._document.cursor or 0))

    def action_follow_back(self) -> None:
        if (cause := self._cause) and self._has_a_source(cause):
            self.finish(cause)
        elif cause:
            self.services.toast(f"#{cause.id} is no turn or summary, so the trail ends here.")

    def action_revise(self) -> None:
        if cause := self._cause:
            self.services.run_in_background(lambda: self._revise(cause))

    @property
    def _cause(self) -> Item | None:
        """The cause under the cursor, or the nearest."""
        causes, place = self._experiment.causes, self._document.cursor or 0
        return causes[min(max(place, 1), len(causes)) - 1] if causes else None

    async def _revise(self, cause: Item) -> None:
        """The item may have changed since the turn, so its lines are found by their text.

        Instructions are pinned, and a question about that would be hidden under this page.
        """
        if self._revising.locked():  # The key came twice.
            return
        if self._requests:
            self._requests.cancel()
        item, then = self._env.session.context[cause.id], item_lines(cause)
        guilty = self._experiment.guilty_lines.get(cause.id, ())
        lines = filter(None, (find_line(then[n - 1], item_lines(item), near=n) for n in guilty))
        async with self._revising:
            revised = await revise(self.services, self._env, item, lines=sorted(lines), agreed=True)
        if revised and self.is_attached:
            self._env.restart_limits()  # Reading and writing are not the search's time.
            self._start("asking again", self._ask_again())

    async def _narrow(self) -> None:
        experiment = self._experiment
        try:
            await experiment.find_lines()
        finally:
            self._advice = {
                one.id: report.where_to_mend(experiment, one) for one in experiment.causes
            }

    async def _ask_again(self) -> None:
        self._after = await self._experiment.answer_now()
        self._show()
        self._document.reveal(len(self._experiment.causes) + 1)

    def _start(self, doing: str, work: Coroutine[Any, Any, None]) -> None:
        async def run(task: asyncio.Task[None]) -> None:
            try:
                await self._env.agent.until_stopped(task)
            except KamchatkaError as error:
                if not (isinstance(error, RunStopped) and error.stop is StopReason.INTERRUPTED):
                    self.services.toast(str(error), failed=True)
            if task is self._requests:
                self._doing = ""
                self._show()

        self._doing, self._requests = doing, (task := asyncio.create_task(work))
        self.services.run_in_background(lambda: run(task))
        self._show()

    def _on_signal(self, signal: Signal) -> None:
        if isinstance(signal, Progress):
            self._show()

    def _show(self) -> None:
        if self.is_attached:
            made = counted(len(self._experiment.runs), "request")
            set_titles(self.frame, self._heading, f"{self._doing}… {made}" if self._doing else made)
            self._document.show(self._sections(), keep_place=True)
            self.hint_line.refresh()

    def on_line_view_cursor_moved(self) -> None:
        self.hint_line.refresh()

    def _sections(self) -> Iterator[Section]:
        experiment = self._experiment
        yield section(Passage(report.finding(experiment)))
        for cause in experiment.causes:
            yield cause_section(experiment, cause, self._remarks_on(cause))
        if after := self._after:
            still = "still" if after.said else "no longer"
            headings = ("Before", f"After: {still} {experiment.claim.verb}")
            yield comparison(experiment, headings, after)
        elif experiment.causes:
            run = next(run for run in reversed(experiment.runs) if not run.said)
            headings = (f"#{experiment.claim.turn.id} as it was", run.label.capitalize())
            yield comparison(experiment, headings, run)
        yield from run_sections(experiment)

    def _remarks_on(self, cause: Item) -> list[str]:
        experiment, context = self._experiment, self._env.session.context
        searching = self._doing and cause.id not in self._advice
        settled = cause.id in experiment.guilty_lines
        said = (
            "Finding the lines…"
            if searching and not settled
            else report.finding_in(experiment, cause)
        )
        now = context[cause.id]
        since = [] if now.state.is_sent_whole else remarks(context, now, None, Actor.USER)[:1]
        since += ["revised"] if now.version != cause.version else []
        changed = sentence(f"#{cause.id} has since been {' and '.join(since)}") if since else ""
        return [*filter(None, [said, self._advice.get(cause.id), changed])]

    def _has_a_source(self, cause: Item) -> bool:
        folded = folded_into(self._experiment.plan.context, cause)
        return cause.kind is Kind.ASSISTANT or bool(folded)
