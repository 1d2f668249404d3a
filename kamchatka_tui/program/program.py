"""Everything that a front end needs, put together from the options and closed in order."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from kamchatka_tui.agent.agent import Agent
from kamchatka_tui.agent.instructions import mask_instructions
from kamchatka_tui.agent.job_notices import JobReporter
from kamchatka_tui.agent.permission import log_mode, resume_mode
from kamchatka_tui.concurrency import preload
from kamchatka_tui.context.events import Event
from kamchatka_tui.context.tokens import TokenCounter
from kamchatka_tui.errors import StoreError, UsageError
from kamchatka_tui.files.workspace import Workspace
from kamchatka_tui.mcp import McpStatus
from kamchatka_tui.program.connection import (
    UNKNOWN_WINDOW,
    ModelConnection,
    VocabularyLoader,
    configured_model,
)
from kamchatka_tui.program.debug_log import log_project
from kamchatka_tui.program.interpreter import without_collections
from kamchatka_tui.program.named_sessions import close_logs
from kamchatka_tui.program.options import Options, apply_to_session, files_to_attach
from kamchatka_tui.program.project import (
    build_opener,
    build_project,
    take_first_checkpoint_in_background,
)
from kamchatka_tui.program.settings import USER_FILE, merge_settings
from kamchatka_tui.program.setup import SetupStarter
from kamchatka_tui.session.session import Session
from kamchatka_tui.store.user_state import UserState
from kamchatka_tui.subagents.subagents import Subagents
from kamchatka_tui.thread.signals import Listener, SessionOpened, Signal, StatusChanged
from kamchatka_tui.thread.thread import Thread

if TYPE_CHECKING:
    from kamchatka_tui.program.other_agent_session import Follower

_log = logging.getLogger(__name__)


class Program:
    """Making one checks the options and opens the session. `start` does all that is slow."""

    def __init__(self, options: Options) -> None:
        if not options.root.is_dir():
            raise UsageError(f"There is no folder {options.root} to work in. Name one that exists.")
        self.options = options
        self.listeners: list[Listener] = []
        """These hear the main thread, whichever that is at the time."""
        self.sandbox_summary = ""
        """What the sandbox enforces, once that has been tried."""
        self.handed_back = ""
        """The command that resumes the last session that was handed back to another agent."""
        self._began = datetime.now(UTC)
        self._tasks: list[asyncio.Task[None]] = []
        self._follower: Follower | None = None
        self._following: asyncio.Task[None] | None = None

        folders, workspace = options.folders, Workspace(options.root)
        user_state = UserState(folders, workspace.root)
        self.settings, warnings = merge_settings(
            options.flags, folders.config, workspace.root, user_state, trust=options.trust_project
        )
        self._configured = None if options.stand_in else configured_model(self.settings)
        self.starting = True
        """The first model, if there is one, has not been connected yet."""
        self.project, self.state = build_project(
            workspace,
            user_state,
            self.settings,
            folders,
            self._on_mcp_change,
            interactive=options.interactive,
            with_setup=options.setup,
            trusts_project=options.trust_project,
        )
        self.setup_starter = SetupStarter(
            self.project, self.state.rulebook, trusts_all=options.setup, on_ready=self._offer_tools
        )
        log_project(self.project, self.settings)
        self.connection = ModelConnection(
            self.project, self.state.model, self.threads, self.settings, folders.config / USER_FILE
        )
        self._vocabulary = VocabularyLoader(folders.cache, self._use_counter)
        if options.stand_in is None:
            self.listeners.append(self._vocabulary.on_signal)

        files = files_to_attach(options, self.project)
        self.opener = build_opener(
            self.project, self.settings, folders, interactive=options.interactive
        )
        self._job_reporter = JobReporter(lambda: self.agent)
        self.project.shell.jobs.listeners.append(self._job_reporter.on_change)
        self._make_main(self._first_session())
        self._job_reporter.take_over()
        for warning in warnings:
            self.thread.notice("warning", warning)
        apply_to_session(options, files, self.thread.session)

    @property
    def thread(self) -> Thread:
        return self.agent.thread

    @property
    def has_model(self) -> bool:
        """Whether a model is connected, or is about to be."""
        return bool(self.state.model.connected or self._configured or self.options.stand_in)

    def agents(self) -> list[Agent]:
        """The agent of every thread that is open, the main one first."""
        return [self.agent, *self.subagents.open.values()]

    def paused(self) -> list[Agent]:
        """Those whose run is paused."""
        return [agent for agent in self.agents() if agent.paused]

    def threads(self) -> list[Thread]:
        """Every thread that is open, the main one first."""
        return [agent.thread for agent in self.agents()]

    @property
    def stoppable(self) -> bool:
        """Whether anything is under way in any thread."""
        return any(agent.stoppable for agent in self.agents())

    def stop(self) -> None:
        """Stop what is under way in every thread."""
        for agent in self.agents():
            agent.stop()

    def look_at_clock(self) -> None:
        """Do what has fallen due by the wall clock, as after a suspend."""
        for agent in self.agents():
            agent.warmer.wake()

    @asynccontextmanager
    async def exclusive_and_idle(self) -> AsyncIterator[None]:
        """Keep every thread still, while their logs are rewritten, copied or left."""
        async with AsyncExitStack() as held:
            for agent in self.agents():
                await held.enter_async_context(agent.exclusive_and_idle())
            yield

    async def start(self) -> None:
        """Connect the model, and begin what takes time: MCP servers and the sandbox's check."""
        self.project.mcp.start()
        self._follow()
        try:
            if self.options.stand_in:
                await self.connection.use(self.options.stand_in)
            elif self._configured:
                await self.connection.connect(*self._configured, window=self.settings.context_limit)
        finally:
            self.starting = False
            self.setup_starter.begin(self.agent)
        self._tasks.append(asyncio.create_task(self._warm_up()))

    async def settled(self) -> None:
        """Wait for what `start` began."""
        for task in self._tasks:
            await asyncio.shield(task)
        await self.project.setup.started()

    def new_events(self) -> list[Event]:
        """What the main thread's log has gained since this program began."""
        newest_first = reversed(self.thread.session.events)
        return list(takewhile(lambda event: event.at >= self._began, newest_first))[::-1]

    def switch_to(self, session: Session, follower: "Follower | None" = None) -> None:
        """Close the main thread, and continue in a new one, which may follow another agent."""
        previous = self.thread
        ended, breakpoints = previous.session, self.agent.stepper.breakpoints
        self._close_threads()
        self.state.rulebook.end_session()
        self._follower = follower
        self._make_main(session)
        previous.hand_over(self.thread)
        self.agent.stepper.breakpoints.inherit(breakpoints)
        self._follow()
        self._tell(SessionOpened())
        self._job_reporter.take_over()
        self.connection.log_model(self.thread)
        self.setup_starter.begin(self.agent, ended)
        self._offer_tools()

    async def aclose(self) -> None:
        """Stop the run, end every child process and close the session."""
        for task in self._tasks:
            task.cancel()
        async with AsyncExitStack() as closing:
            closing.callback(self._close_threads)
            closing.callback(self._vocabulary.close)
            closing.callback(self.project.secret_scan.close)
            if checkpoints := self.project.checkpoints:
                closing.callback(checkpoints.close)
            closing.callback(self.project.shell.sandbox.close)
            closing.push_async_callback(self.connection.aclose)
            closing.push_async_callback(self.project.mcp.aclose)
            closing.push_async_callback(self.project.shell.aclose)
            closing.push_async_callback(self.setup_starter.aclose, self.thread)
            self.agent.leave_paused()
            self.stop()
            for agent in self.agents():
                await agent.stopped()
                agent.warmer.stop()

    def _make_main(self, session: Session) -> None:
        theirs = map(Path, imported.files) if (imported := session.imported) else ()
        close_logs(self.project.shell.sandbox, self.options.folders, *theirs, session.log.path)
        thread = Thread(self.project, self.state, session)
        self.agent = Agent(thread, self._ready)
        self.subagents = Subagents(self.agent)
        if "mode" not in self.options.flags and not os.environ.get("KAMCHATKA_MODE"):
            resume_mode(thread)
        if self._follower:
            thread.listeners.append(self._follower.on_signal)
        thread.listeners.append(self._tell)

    def _follow(self) -> None:
        if self._follower and self.options.interactive:
            following = self._follower.follow(self.thread, self.subagents, lambda: self.stoppable)
            self._following = asyncio.create_task(following)

    def _close_threads(self) -> None:
        if self._following:
            self._following.cancel()
        for agent in self.agents():
            agent.leave_paused()
            agent.warmer.stop()
        self.subagents.close()
        self._job_reporter.close()
        self.opener.close(self.thread.session)
        self.thread.listeners.clear()

    def _tell(self, signal: Signal) -> None:
        for listener in self.listeners:
            listener(signal)

    def _first_session(self) -> Session:
        if self.options.imported:
            from kamchatka_tui.program.other_agent_session import Follower

            self.project.secret_scan.wait()
            self._follower = Follower(self.opener, self.options.imported)
            return self._follower.session
        path = self.options.session
        with without_collections():
            if path and self.options.branch:
                return self.opener.branch(path)
            return self.opener.open(path)

    async def _warm_up(self) -> None:
        project = self.project
        await self.agent.toolbox.load()
        self._offer_tools()
        await preload("kamchatka_tui.agent.run")  # With it come the calls and the checkpoints.
        await self.connection.described(self.thread)
        self.sandbox_summary = await asyncio.to_thread(lambda: project.shell.sandbox.summary)
        _log.info(
            "Sandbox: %s %s", project.shell.sandbox.details, project.shell.sandbox.passed_over
        )
        self._warn_of_sandbox()
        await preload("kamchatka_tui.permissions.closed_file_scan")
        project.secret_scan.start()  # This finds the files to close to commands, too.
        take_first_checkpoint_in_background(project, self.state.rulebook.total)
        session = self.thread.session
        if self.state.model.connected and session.meter.window is None and not session.following:
            self.thread.notice("info", UNKNOWN_WINDOW)
        self.thread.emit(StatusChanged())

    def _warn_of_sandbox(self) -> None:
        warning, choices = self.project.shell.sandbox.warning, self.project.user_state.choices
        if warning and self.options.interactive and warning != choices.read().sandbox_warning:
            self.thread.notice("warning", warning)
            with suppress(StoreError):
                choices.update(lambda _: {"sandbox_warning": warning})

    async def _ready(self, thread: Thread) -> None:
        self.thread.session.carry_on()
        await self.project.secret_scan.refresh()
        await self.setup_starter.before_run(thread)
        mask_instructions(thread)
        log_mode(self.thread)
        await self.connection.described(thread)
        starting = [one.name for one in self.project.mcp.statuses() if one.state == "starting"]
        with thread.activity(f"starting {', '.join(starting)}") if starting else nullcontext():
            await self.project.mcp.ready()

    def _offer_tools(self) -> None:
        # A session that is only opened to be read stays as it was.
        session = self.thread.session
        if not (self.agent.busy or session.meter.spent.requests or session.following):
            self.agent.toolbox.refresh()

    def _use_counter(self, counter: TokenCounter) -> None:
        self.state.model.count_with(counter)
        for thread in self.threads():
            thread.follow_model()

    def _on_mcp_change(self, status: McpStatus) -> None:
        _log.info("MCP server %s %s", status.name, status.state)
        if status.detail:
            self.thread.notice("warning", f"MCP server {status.name}: {status.detail}")
        if self.agent.toolbox.is_loaded:  # If not, they are all offered once it is.
            self._offer_tools()
