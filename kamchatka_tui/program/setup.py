"""Putting the user's set-up to work: at the start, in each new session, and at the end."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import partial
from typing import get_args

from kamchatka_tui.agent.agent import Agent
from kamchatka_tui.agent.instructions import follow_skills, follow_survey, notice_of, revise_changed
from kamchatka_tui.context.phrases import counted
from kamchatka_tui.errors import KamchatkaError, StoreError
from kamchatka_tui.files.workspace import digest_of
from kamchatka_tui.hooks.around_runs import session_start
from kamchatka_tui.hooks.runner import run_hooks
from kamchatka_tui.permissions.rulebook import RuleBook
from kamchatka_tui.session.session import Session
from kamchatka_tui.setup.reader import SetupNote
from kamchatka_tui.setup.state import Survey, rule_request
from kamchatka_tui.thread.project import Project
from kamchatka_tui.thread.run_result import RunStopped
from kamchatka_tui.thread.thread import Thread
from kamchatka_tui.thread.trust import ask_for_trust, how_to_trust, may_go_on
from kamchatka_tui.tool_table import MCP, AgentName

_MOST_NAMED = 4


class SetupStarter:
    """Loads the set-up and asks for trust. With `trusts_all`, what is there at launch has it."""

    def __init__(
        self,
        project: Project,
        rulebook: RuleBook,
        *,
        trusts_all: bool,
        on_ready: Callable[[], None],
    ) -> None:
        self._project = project
        self._rulebook = rulebook
        self._setup = project.setup
        self._trusts_all = trusts_all
        self._on_ready = on_ready
        self._is_first = True
        self._starts: list[asyncio.Task[None]] = []
        self._put_off: Callable[[], Awaitable[None]] | None = None
        """The start of a session that is only shown so far, which its first run makes up for."""
        self._created = datetime.now(UTC)

    def begin(self, agent: Agent, ended: Session | None = None) -> None:
        """Start on a new main thread, which may take the place of a session that has `ended`."""
        setup, source = self._setup, self._source(agent.thread.session, ended)
        self._put_off = None
        if setup.starting:
            setup.starting.cancel()
        setup.starting = asyncio.create_task(self._begin(agent, source, ended))
        self._starts = [*(one for one in self._starts if not one.done()), setup.starting]

    async def before_run(self, thread: Thread) -> None:
        """Wait for the start, and take in the agents and the skills that have changed."""
        setup = self._setup
        await setup.started()
        setup.require_guards()
        if thread.parent is None:
            setup.known_agents = await asyncio.to_thread(setup.agents)
            put_off, self._put_off = self._put_off, None
            if put_off:
                follow_survey(thread, await asyncio.to_thread(setup.survey))
                if not thread.session.imported:  # Its own agent has run the first hooks.
                    await put_off()
            else:
                notes: list[SetupNote] = []
                follow_skills(thread, (await asyncio.to_thread(setup.prompts, notes)).values())
                self._report_faults(thread, notes)
            self._project.rules.set_readable(setup.skill_places())
        for status in self._project.mcp.statuses():
            if status.state == "disconnected":
                await self.may_restart(thread, status.name)

    async def may_restart(self, thread: Thread, name: str) -> bool:
        """Ask again if a server's script has changed. Without a yes, the server is removed."""
        setup = self._setup
        for request in (setup.server_request(s) for s in setup.settings.servers if s.name == name):
            await ask_for_trust(thread, [request])
            if not setup.trust.allows(request):
                await self._project.mcp.remove(name)
                thread.notice("warning", f"The server {name} is off: its script has changed.")
                return False
        return True

    async def ask_again(self, thread: Thread) -> bool:
        """Put the whole question again. False if nothing needs trust."""
        was_stopped = bool(self._setup.undecided_guards())
        if not await may_go_on(thread):
            return True
        survey = await asyncio.to_thread(self._setup.survey)
        await self._ask(thread, survey, again=True)
        return bool(survey.requests) or was_stopped

    async def aclose(self, thread: Thread) -> None:
        """End what still runs, and then run the SessionEnd hooks."""
        for start in self._starts:
            start.cancel()
        await asyncio.gather(*self._starts, return_exceptions=True)
        await self._project.hooks.aclose()
        if not (self._is_first or self._put_off):
            reason = "prompt_input_exit" if self._rulebook.total.interactive else "other"
            with suppress(StoreError):
                await run_hooks(thread, "SessionEnd", reason, {"reason": reason})

    def _source(self, session: Session, ended: Session | None) -> str:
        """How a session came about, in the words of a SessionStart hook."""
        is_new = session.header.at >= self._created
        if is_new and session.header.parent:
            return "fork"
        if is_new and not session.context.last_user_message:
            return "clear" if ended else "startup"
        return "resume"

    async def _begin(self, agent: Agent, source: str, ended: Session | None) -> None:
        thread = agent.thread
        try:
            if not await may_go_on(thread):
                self._report_faults(thread, self._setup.settings.notes)
                return
            await self._load(thread)
            if ended is None:
                self._report_unknown_agents(thread)
            if source in ("resume", "fork"):
                revise_changed(thread)
            await agent.toolbox.load()
            self._on_ready()
            if thread.session.is_only_shown:
                self._put_off = partial(self._first_hooks, thread, source, ended)
            elif self._project.hooks.all:
                await agent.until_stopped(self._first_hooks(thread, source, ended))
        except RunStopped:
            thread.notice("warning", "The hooks for the start of the session were stopped.")
        except KamchatkaError as error:
            thread.notice("error", f"Your set-up was not put to work. {error}")

    async def _load(self, thread: Thread) -> None:
        setup = self._setup
        survey = await asyncio.to_thread(setup.survey)
        if self._is_first and self._trusts_all:
            survey = await self._assume_trust(survey)
        # An answer that an earlier release stored says nothing of the part that it was for.
        setup.trust.assume([one for one in survey.requests if setup.trust.allows(one)])
        setup.known_agents = survey.agents
        self._report_faults(thread, survey.notes)
        if self._is_first:
            self._report_unsupported(thread, survey)
            refused = [one for one in survey.requests if setup.trust.refuses(one)]
            if refused and self._rulebook.total.interactive:
                parts = counted(len(refused), "part")
                thread.notice(
                    "info", f"You have not trusted {parts} of your set-up. {how_to_trust(thread)}"
                )
        self._is_first = False
        await self._ask(thread, survey)

    async def _assume_trust(self, survey: Survey) -> Survey:
        """Trust every request, and then those that the newly allowed imports make."""
        trust = self._setup.trust
        while not all(map(trust.allows, survey.requests)):
            trust.assume(survey.requests)
            if survey.outside:
                survey = await asyncio.to_thread(self._setup.survey)
        return survey

    async def _ask(self, thread: Thread, survey: Survey, *, again: bool = False) -> None:
        follow_survey(thread, survey)
        await ask_for_trust(thread, survey.requests, _summary(survey), again=again)
        if survey.outside:
            follow_survey(thread, await asyncio.to_thread(self._setup.survey))
        await self._apply_trusted()

    async def _apply_trusted(self) -> None:
        project, setup = self._project, self._setup
        trust = setup.trust
        found = (one for one in setup.settings.rules if one.verb == "allow")
        project.rules.set_trusted(one.rule for one in found if trust.allows(rule_request(one)))
        if project.wanted_tools is None or MCP in project.wanted_tools:
            for one in setup.settings.servers:
                if trust.allows(setup.server_request(one)):
                    project.mask.add(map(os.environ.get, one.server.token_variables))
                    project.mask.learn(one.server.secrets(os.environ))
                    project.mcp.add(one.name, one.server)
                else:
                    await project.mcp.remove(one.name)

    async def _first_hooks(self, thread: Thread, source: str, ended: Session | None) -> None:
        if ended:
            reason = "clear" if source == "clear" else "resume"
            fields = {
                "reason": reason,
                "session_id": ended.id,
                "transcript_path": str(ended.log.path),
            }
            await run_hooks(thread, "SessionEnd", reason, fields)
        await session_start(thread, source)

    def _report_faults(self, thread: Thread, notes: list[SetupNote]) -> None:
        for note in self._setup.unreported(notes):
            thread.session.record(notice_of(self._setup, note))

    def _report_unknown_agents(self, thread: Thread) -> None:
        """Warn of deny rules that name no agent, since a misspelt one protects nothing."""
        names = [*get_args(AgentName), *self._setup.known_agents]
        theirs = self._setup.settings.rules_that("deny")
        for rule in self._rulebook.total.deny:
            fits = any(fnmatchcase(name, rule.pattern or "*") for name in names)
            if rule.tool == "task" and not fits and rule not in theirs:
                text = f"The rule '{rule}' fits no agent. Name one of {', '.join(names)}."
                thread.notice("warning", text)

    def _report_unsupported(self, thread: Thread, survey: Survey) -> None:
        """Mention the parts that have no effect, unless the user has been told of just these."""
        notes = [note for note in survey.notes if not note.is_fault]
        digest, grants = digest_of(ascii(notes).encode()), self._project.user_state.grants
        if notes and grants.read().setup_notes != digest:
            notes = list(dict.fromkeys(notes))
            lines = [notice_of(self._setup, note).text for note in notes[:_MOST_NAMED]]
            if more := len(notes[_MOST_NAMED:]):
                lines.append(f"/setup lists {more} more.")
            thread.notice("info", "\n• ".join(("Some of your set-up has no effect here:", *lines)))
            if self._rulebook.total.interactive:
                with suppress(StoreError):
                    grants.update(lambda _: {"setup_notes": digest})


def _summary(survey: Survey) -> str:
    skills = sum(prompt.kind == "skill" for prompt in survey.prompts.values())
    counts = {
        "instruction file": len(survey.instructions) + len(survey.waiting_rules),
        "command": len(survey.prompts) - skills,
        "skill": skills,
        "agent": len(survey.agents),
    }
    found = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"Found, and in use: {found}." if found else ""
