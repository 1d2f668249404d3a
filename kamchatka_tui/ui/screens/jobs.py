"""The jobs: a row for each, and under them what the chosen one is printing."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import ClassVar

from textual.binding import BindingType
from textual.strip import Strip
from textual.widget import Widget

from kamchatka_tui.commands.jobs import stop_job
from kamchatka_tui.context.phrases import elapsed
from kamchatka_tui.jobs.jobs import Job
from kamchatka_tui.jobs.reports import command_of, last_lines
from kamchatka_tui.ui import keys
from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.lines.document import Section
from kamchatka_tui.ui.lines.text import row, wrap_spans
from kamchatka_tui.ui.screens.dialog import ScrollingDialog
from kamchatka_tui.ui.screens.page import ChoosingDocument
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import Hints, StaticLines, end_of, joined, spread

_SECONDS_A_FRAME = 0.5
_MOST_ROWS = 8


class JobsScreen(ScrollingDialog[None]):
    """It follows the jobs for as long as it is open."""

    DEFAULT_CSS = "JobsScreen .output { height: 1fr; margin: 1 0; }"
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(keys.JOBS)

    def __init__(self, services: UiServices) -> None:
        super().__init__(services, "jobs")
        self._shell, self._masked = services.project.shell, services.project.mask.text
        self._jobs = self._shell.jobs.all()
        self._list = ChoosingDocument()
        self._output = StaticLines(self._draw_output, classes="output")

    def body(self) -> Iterable[Widget]:
        return self._list, self._output

    def key_hints(self) -> Hints:
        stop = keys.JOBS if self._chosen.running else ()
        return [("↑↓", "choose"), *self.services.keymap.hints(stop, keys.PAGE)]

    def on_mount(self) -> None:
        """Begin at the newest job that is running, or else the newest."""
        self._renew()
        places = range(len(self._jobs))
        self._list.move_cursor(max(places, key=lambda place: (self._jobs[place].running, place)))
        self.set_interval(_SECONDS_A_FRAME, self._renew)

    def on_line_view_cursor_moved(self) -> None:
        self._output.refresh()
        self.hint_line.refresh()

    def action_stop_job(self) -> None:
        self.services.run_in_background(partial(stop_job, self.services.project, self._chosen))

    def action_copy(self) -> None:
        """Copy the end of the chosen job's output."""
        self.services.copy(self._masked(self._chosen.tail))

    @property
    def _chosen(self) -> Job:
        return self._jobs[self._list.cursor or 0]

    def _renew(self) -> None:
        self._jobs = self._shell.jobs.all() or self._jobs
        self._list.styles.height = min(len(self._jobs), _MOST_ROWS)
        rows = (Section(partial(self._draw_row, job)) for job in self._jobs)
        self._list.show(rows, keep_place=True)
        self.on_line_view_cursor_moved()

    def _draw_row(self, job: Job, width: int, palette: Palette) -> Sequence[Strip]:
        if job.running:
            sign, colour = "●", palette.warning
        elif job.status is None:
            sign, colour = "○", palette.muted
        else:
            sign, colour = ("✗", palette.error) if job.status else ("✓", palette.success)
        left = [
            (f"{sign} ", colour),
            (f"{job.id:>{len(str(max(one.id for one in self._jobs)))}} ", palette.muted),
            (command_of(job, self._masked), palette.text + BOLD),
        ]
        facts = [
            (" ".join(self._shell.addresses_of(job)[:2]), palette.accent),
            ("stopped" if job.stopped_by else job.state, colour),
            (elapsed(job.seconds), palette.muted),
        ]
        return [spread(left, joined(facts, palette), width)]

    def _draw_output(self, width: int, palette: Palette) -> Sequence[Strip]:
        job, room = self._chosen, max(self._output.size.height - 1, 1)
        title = f"── output of job {job.id} "
        path = f" {end_of(str(job.log), max(width - len(title) - 6, 1))} ──"
        rule = row([(title.ljust(width - len(path) - 1, "─") + path, palette.faint)], width)
        if not (lines := last_lines(job, self._masked, room)):
            said = "Nothing yet." if job.running else "It printed nothing."
            return [rule, row([(said, palette.muted)], width)]
        return [rule, *list(wrap_spans([("\n".join(lines), palette.text)], width - 1))[-room:]]
