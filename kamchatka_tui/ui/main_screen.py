"""The main screen: three panes, the prompt and the status line, and which of them has focus."""

import asyncio
import time
from dataclasses import dataclass, replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical
from textual.message import Message
from textual.widget import Widget

from kamchatka_tui import commands
from kamchatka_tui.agent.agent import Agent
from kamchatka_tui.context.events import Edited, Paused, Requested
from kamchatka_tui.errors import WorkspaceError
from kamchatka_tui.providers.reply import Delta
from kamchatka_tui.thread.questions import Answer, Question
from kamchatka_tui.thread.signals import (
    SessionOpened,
    SessionReread,
    Signal,
    StatusChanged,
    SubagentSignal,
)
from kamchatka_tui.ui import keys, screens
from kamchatka_tui.ui.chat.checklist import ChecklistBar
from kamchatka_tui.ui.chat.pane import ChatPane
from kamchatka_tui.ui.context.panel import ContextPanel
from kamchatka_tui.ui.debouncer import Debouncer
from kamchatka_tui.ui.events.pane import EventsPane
from kamchatka_tui.ui.pane_layout import PaneLayout
from kamchatka_tui.ui.panes.frame import PaneFrame
from kamchatka_tui.ui.panes.pane import Pane
from kamchatka_tui.ui.pause import PauseBar, PauseGuide, paused_agent
from kamchatka_tui.ui.prompt.area import PromptArea
from kamchatka_tui.ui.quitting import DiscardWarning
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.status import Breadcrumb, StatusLine, key_hints, terminal_title
from kamchatka_tui.ui.terminal.textual_patches import PatchedScreen
from kamchatka_tui.ui.welcome import Welcome

_ON_THIS_SCREEN = [key for key in keys.ANYWHERE if key not in keys.ON_EVERY_SCREEN]
_SECONDS_BEFORE_A_TITLE = 0.1


class MainScreen(PatchedScreen[None], inherit_bindings=False):
    """Holds the panes and the prompt, and moves the focus among them."""

    AUTO_FOCUS = "Prompt"
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(_ON_THIS_SCREEN, [keys.NEXT_MODE]),
        *keys.bindings(keys.BESIDE_THE_PROMPT, priority=False),
    ]

    class PaletteRequested(Message):
        """The user wants to search the actions of this screen and the commands."""

    @dataclass
    class CommandRequested(Message):
        """The user has pressed the key for a command."""

        line: str

    def __init__(self, services: UiServices) -> None:
        super().__init__()
        self._services = services
        self.chat, self.prompt_area = ChatPane(services), PromptArea(services)
        self._panel = ContextPanel(services)
        self._checklist = ChecklistBar(services, self.chat)
        self.welcome = Welcome(services.keymap)
        chat = PaneFrame(self.chat, self.welcome, self.chat, self._checklist)
        frames = (self._panel, PaneFrame(EventsPane(services)), chat)
        self.frames = {frame.pane.name or "": frame for frame in frames}
        self._breadcrumb = Breadcrumb(services)
        self._pause_bar = PauseBar(services)
        self._pause_guide = PauseGuide(
            services, self, self.frames, self.prompt_area, self.show_thread
        )
        self._status = StatusLine(
            services, lambda: key_hints(services, self.focused, self.prompt_area)
        )
        self._pane_layout = PaneLayout(self, self.frames, services.project.user_state.choices)
        self._warning = DiscardWarning(services, "your unsent message")
        self._resumed = asyncio.Event()
        self._titling = Debouncer(self, _SECONDS_BEFORE_A_TITLE, self._show_title, services.pace)

    def compose(self) -> ComposeResult:
        """The chat, and beside it the context over the events. The prompt is under one or both."""
        self._arrange()
        right = Vertical(self.frames["context"], self.frames["events"], id="right")
        yield self._breadcrumb
        yield Container(self.frames["chat"], self.prompt_area, right, id="panes")
        yield self._pause_bar
        yield self._status

    def on_signal(self, signal: Signal) -> None:
        """Hear the main thread and its subagents, and pass on what concerns the one in view."""
        source, heard = signal if isinstance(signal, SubagentSignal) else (None, signal)
        if isinstance(heard, SessionOpened):
            self.show_welcome(shown=False)
            self.chat.forget_threads()
            self.prompt_area.on_signal(heard)
            self.show_thread(self._services.program.agent)
            return
        if isinstance(heard, SessionReread) and (call := self._services.thread.call):
            program = self._services.program  # The subagent in view has been closed.
            is_there = call in program.thread.session.context.subagents
            self.show_thread(program.subagents.get(call) if is_there else program.agent)
            return
        if isinstance(heard, Requested) and source == self._services.thread.call:
            self._services.pace.step(time.monotonic())
        self.chat.track(source, heard)
        if isinstance(heard, Delta):  # There are hundreds a second, and only the chat shows them.
            return
        self._status.on_signal(heard)
        if isinstance(heard, StatusChanged | Paused):
            self._titling.soon()
        self._pause_bar.on_signal(heard)
        self._pause_guide.on_signal(source, heard)
        self.prompt_area.on_signal(heard)
        if source == self._services.thread.call:
            self._tell_panes(heard)
            if isinstance(heard, Edited):
                self.prompt_area.follow_rewind(heard)

    def show_welcome(self, *, shown: bool) -> None:
        if shown != self.welcome.display:
            self.welcome.display = shown
            self._arrange()

    def show_thread(self, agent: Agent) -> None:
        """Turn all three panes to a thread."""
        self._services.agent = agent
        self._tell_panes(SessionOpened())
        self._services.selection.clear()
        self._breadcrumb.display = agent.thread.parent is not None
        self._breadcrumb.refresh()
        self.prompt_area.redraw()
        self._status.refresh()

    def on_chat_pane_subagent_opened(self, event: ChatPane.SubagentOpened) -> None:
        """Turn to a subagent."""

        async def show() -> None:
            self.show_thread(self._services.program.subagents.get(event.call))
            self.action_to_prompt()

        self._services.run_in_background(show)

    def on_breadcrumb_clicked(self) -> None:
        """Go back to the main thread."""
        self.action_main_thread()

    def action_main_thread(self) -> None:
        """Go back from a subagent."""
        if self._services.thread.parent:
            self.show_thread(self._services.program.agent)
            self.action_to_prompt()

    async def ask(self, question: Question) -> Answer:
        """Put a question above the prompt, and ring if the user is looking elsewhere."""
        if not self.app.app_focus:
            self.app.bell()
        if self.app.screen is not self:
            self._services.toast("A question is waiting under this page.")
        subagents = self._services.program.subagents.open.values()
        is_unclear = self._services.thread.parent or any(subagent.running for subagent in subagents)
        if question.call and not question.asker and is_unclear:
            question = replace(question, asker="the main thread")
        return await self.prompt_area.ask(question)

    def focus_pane(self, name: str) -> None:
        """Focus a pane, and show it if it was hidden."""
        self._pane_layout.zoomed = self._pane_layout.zoomed and name
        self._arrange(name)
        self.set_focus(self.frames[name].pane)
        self.frames[name].pane.place_cursor()

    def set_focus(
        self, widget: Widget | None, scroll_visible: bool = True, from_app_focus: bool = False
    ) -> None:
        """The prompt is told at once: a message would arrive after the keys that follow."""
        before = self.focused
        super().set_focus(widget, scroll_visible, from_app_focus)
        if self.focused is not self.prompt_area.prompt:
            self.prompt_area.keys_left()
        elif before is not self.prompt_area.prompt:
            self.prompt_area.keys_came_back()
            if isinstance(before, Pane):
                self.chat.return_to_end()
                self.frames["events"].pane.return_to_end()

    def catch_typing(self, letter: str) -> None:
        """A letter that means nothing in a pane is part of a sentence, so the prompt takes over."""
        pane = self.focused
        if isinstance(pane, Pane) and not pane.typing and letter not in self.active_bindings:
            self.action_to_prompt()

    def may_close(self, key: str) -> bool:
        """Whether nothing would be lost, or the user has been warned. If neither, warn now."""
        area = self.prompt_area
        return area.keeper.save() or self._warning.was_given(key, area.draft.text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Settle which action has a key that two share. Only the prompt can stop a run."""
        prompt = self.prompt_area.prompt
        in_prompt, share = self.focused is prompt, self._services.keymap.share_a_key
        match action:
            case "stop":
                return in_prompt
            case "next_pane":
                return not (in_prompt and prompt.suggestions.chosen)
            case "previous_pane":
                return not (in_prompt and share("app.previous_pane", keys.NEXT_MODE.id))
            case "main_thread":
                return self._services.thread.parent is not None
            case "to_background":
                return self._services.project.shell.is_waited_for
            case _:
                return True

    async def uncovered(self) -> None:
        """Wait until no dialog is open."""
        while not self.is_active:
            self._resumed.clear()
            await self._resumed.wait()

    def on_screen_resume(self) -> None:
        """A dialog has closed."""
        self._resumed.set()
        if self.focused is self.prompt_area.prompt:
            self.prompt_area.keys_came_back()

    def on_screen_suspend(self) -> None:
        """A dialog has opened."""
        self.prompt_area.keys_left()

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self) -> None:
        """Show the keys of what has the focus now."""
        self._arrange()
        self._panel.renew_note()
        self._pause_bar.renew()
        self._status.refresh()

    def on_pane_changed(self) -> None:
        """A filter has keys of its own."""
        self._status.refresh()

    def on_prompt_hints_changed(self) -> None:
        """A question has keys of its own, and must not squeeze a pane that is in use."""
        self._arrange()
        self._status.refresh()
        self._titling.soon()

    async def action_next_pane(self, step: int = 1) -> None:
        """Cycle the focus: the prompt, the context, the events and the chat."""
        await self.prompt_area.caught_up()
        if self.focused is self.prompt_area.prompt and self.prompt_area.is_being_typed_in:
            return  # It was meant to complete, and the rest of the sentence would be edits.
        names = [
            "",
            *(n for n in self.frames if n != "events" or not self._pane_layout.events_hidden),
        ]
        here = self._pane_in_use()
        place = names.index(here) if here in names else 0
        if name := names[(place + step) % len(names)]:
            self.focus_pane(name)
        else:
            self.action_to_prompt()

    async def action_previous_pane(self) -> None:
        await self.action_next_pane(-1)

    async def action_context(self) -> None:
        """Go to the context, or back."""
        await self._visit("context")

    async def action_events(self) -> None:
        """Go to the events, or back."""
        await self._visit("events")

    def action_to_prompt(self) -> None:
        self.set_focus(self.prompt_area.prompt)

    def action_set_aside(self) -> None:
        """Empty the prompt, so that enter can answer the question."""
        self.prompt_area.set_draft_aside()

    def action_search_history(self) -> None:
        self._services.run_in_background(self.prompt_area.search_history)

    def action_next_mode(self) -> None:
        """Cycle through ask, plan and auto."""
        self._services.run_in_background(self._go_to_next_mode)

    def action_zoom(self, name: str) -> None:
        """Toggle between one pane on the whole screen and all three."""
        self._pane_layout.zoomed = None if self._pane_layout.zoomed else name
        self._rearrange_and_remember()

    def action_hide_side(self) -> None:
        """Give the chat the whole width, or bring back what a zoom or this has hidden."""
        layout = self._pane_layout
        layout.side_hidden, layout.zoomed = not self.has_class("-chat-only"), None
        if layout.side_hidden:
            self.action_to_prompt()
        self._rearrange_and_remember()

    def action_hide_events(self) -> None:
        self._pane_layout.events_hidden = not self._pane_layout.events_hidden
        if self._pane_layout.events_hidden and self._pane_in_use() == "events":
            self.focus_pane("context")
        self._rearrange_and_remember()

    def action_stop(self) -> None:
        """Stop the subagent in view, or else all that is under way."""
        services = self._services
        (services.agent if services.thread.parent else services.program).stop()

    def action_pause(self) -> None:
        """Pause, or show where a run has paused. It is never the key that goes on."""
        if agent := paused_agent(self._services):
            self._pause_guide.show(agent)
        else:
            self.post_message(self.CommandRequested("/pause"))

    def action_step(self) -> None:
        self._pause_guide.let_go()
        self.post_message(self.CommandRequested("/step"))

    def action_continue(self) -> None:
        self._pause_guide.let_go()
        self.post_message(self.CommandRequested("/continue"))

    def action_to_background(self) -> None:
        shell = self._services.project.shell
        if not shell.is_waited_for:
            return
        try:
            shell.send_to_background()
        except WorkspaceError as error:
            self._services.toast(str(error), failed=True)
        else:
            self._services.toast("It goes on in the background. /jobs shows its output.")

    def action_chat_up(self) -> None:
        self.chat.scroll_lines(-max(self.chat.size.height - 2, 1))

    def action_chat_down(self) -> None:
        self.chat.scroll_lines(max(self.chat.size.height - 2, 1))

    def action_help(self) -> None:
        self._services.run_in_background(
            lambda: commands.dispatch.submit(self._services.env, "/help")
        )

    def action_timeline(self) -> None:
        self._services.run_in_background(self._services.frontend.show_timeline)

    def action_reasoning(self, near: int | None = None) -> None:
        self._services.run_in_background(
            lambda: screens.reasoning_browser.browse_reasoning(self._services, near)
        )

    def action_palette(self) -> None:
        self.post_message(self.PaletteRequested())

    async def _go_to_next_mode(self) -> None:
        self._services.toast(commands.permissions.next_mode(self._services.env))

    async def _show_title(self) -> None:
        self.app.title = terminal_title(self._services, self.prompt_area)

    def _tell_panes(self, signal: Signal) -> None:
        for frame in self.frames.values():
            frame.pane.on_signal(signal)
        self._panel.on_signal(signal)
        self._checklist.on_signal(signal)

    def _pane_in_use(self) -> str:
        return (self.focused.name or "") if isinstance(self.focused, Pane) else ""

    async def _visit(self, name: str) -> None:
        await self.prompt_area.caught_up()
        if self._pane_in_use() == name:
            self.action_to_prompt()
        else:
            self.focus_pane(name)

    def _arrange(self, in_use: str = "") -> None:
        self._pane_layout.apply(
            in_use or self._pane_in_use(),
            welcoming=self.welcome.display,
            asking=self.prompt_area.question is not None,
        )

    def _rearrange_and_remember(self) -> None:
        self._arrange()
        self._services.run_in_background(self._pane_layout.remember)
