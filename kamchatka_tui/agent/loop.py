"""The agent loop: take the user's messages, ask the model, run its calls, and repeat."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from kamchatka_tui.agent.attachments import attach_mentions
from kamchatka_tui.agent.hooks import add_items
from kamchatka_tui.agent.loop_hooks import before_message, stop_hook_wants_more
from kamchatka_tui.agent.mentions import mentions_in
from kamchatka_tui.agent.query import query
from kamchatka_tui.agent.run_result import Refusal, RunResult, RunStopped, StopReason
from kamchatka_tui.agent.signals import StatusChanged
from kamchatka_tui.agent.stepper import PauseDue, Stepper, awaits_a_turn
from kamchatka_tui.agent.stoppable import StoppableTasks
from kamchatka_tui.agent.thread import Thread
from kamchatka_tui.agent.toolbox import Toolbox
from kamchatka_tui.context.content import plain
from kamchatka_tui.context.edits import SetState
from kamchatka_tui.context.events import Action, Paused
from kamchatka_tui.context.items import Actor, Entry, FinishReason, Item, Kind, State
from kamchatka_tui.errors import KamchatkaError, UsageError

if TYPE_CHECKING:
    from kamchatka_tui.agent.calls import CallRunner
    from kamchatka_tui.agent.compaction.compactor import Compactor

_Value = TypeVar("_Value")

_STOPS = {
    FinishReason.CUT_OFF: (
        StopReason.FAILED,
        "The reply was cut off: the connection ended early. What came is kept; /retry asks again.",
    ),
    FinishReason.LENGTH: (
        StopReason.LENGTH,
        "The reply stopped at the token limit. Ask the model to go on.",
    ),
}
_FOR_THE_MAIN_THREAD = "Stopped before changing more, so that the main thread reads your message."


class UserMessage(NamedTuple):
    """What the user sent, and those of its mentions that may attach a file."""

    text: str
    mentions: Sequence[str]
    typed: str = ""
    """The line that the user typed, where a command of theirs has made the text from it."""


class Agent:
    """Drives one thread, one run at a time. A message sent meanwhile joins at the next step.

    `ready` waits until the model's window and the tools are known. A run that is paused lets go of
    the context, so all that can be done between runs can be done then.
    """

    def __init__(
        self,
        thread: Thread,
        ready: Callable[[Thread], Awaitable[None]],
        parent: "Agent | None" = None,
    ) -> None:
        self.thread = thread
        self.stepper: Stepper = Stepper(thread, parent.stepper if parent else None)
        self.toolbox = Toolbox(thread)
        self.waiting: list[UserMessage] = []
        """Messages that will join the context at the next step."""
        self.mentions_to_attach: list[str] = []
        """Files that the user named in refusing a call, which join before the next request."""
        self.waiting_in_parent: Sequence[UserMessage] = ()
        """For a subagent, the messages that wait for the main thread."""
        self.calls: CallRunner
        """Runs the calls of the latest run. There is none before the first."""
        self.ready = ready
        self._context_lock = asyncio.Lock()
        self._run_lock = asyncio.Lock()
        self._tasks = StoppableTasks()
        self._searches = 0
        self._answer = ""
        self._refused: Sequence[Refusal] = ()
        self._continued = 0
        """How often hooks have made the model go on in this run."""
        self._result = RunResult("", StopReason.FINISHED)

    @cached_property
    def compactor(self) -> "Compactor":
        from kamchatka_tui.agent.compaction.compactor import Compactor

        return Compactor(self.thread, automatic=self.thread.project.auto_compact)

    @property
    def running(self) -> bool:
        """Whether a run has begun and not ended. It may be paused."""
        return self._run_lock.locked()

    @property
    def paused(self) -> bool:
        return self.stepper.pause is not None

    @property
    def busy(self) -> bool:
        """Whether a run is at work, or anything else that needs the context to itself."""
        return self._context_lock.locked() or (self.running and not self.paused)

    @property
    def stoppable(self) -> bool:
        """Whether `stop` would stop anything."""
        return bool(self._tasks) or self.paused

    async def send(self, message: str, mentions: Sequence[str] | None = None) -> RunResult:
        """Add a message, and work until the model has answered it.

        `mentions` are those that the user typed, where that is not all of them.
        """
        found = mentions_in(message) if mentions is None else mentions
        return await self.submit(UserMessage(message, found))

    async def submit(self, message: UserMessage) -> RunResult:
        """Like `send`, for a message that is already put together."""
        self.thread.project.connected_model()
        if not message.text.strip():
            raise UsageError("The message is empty. Type something to send.")
        self.waiting.append(message)
        self.thread.emit(StatusChanged())
        async with self._context_lock:
            if self.paused and self.waiting:
                await self.until_stopped(self._admit_messages())
                self.stepper.log_pause()
        async with self._run_lock:
            # With nothing waiting, the message joined the last run or was taken back.
            if self.waiting:
                self._result = await self._run()
            return self._result

    async def run(self) -> RunResult:
        """Work on the context as it is, until the model has answered. A paused run goes on."""
        self._refuse_if_busy()
        if was_paused := self.paused:
            self.stepper.go_on()
        async with self._run_lock:
            if not was_paused:
                self._result = await self._run()
            return self._result

    async def retry(self) -> RunResult:
        """Ask again on the context as it is now. An old answer is kept, as a dropped item."""
        self.thread.project.connected_model()
        async with self.exclusive():
            context = self.thread.session.context
            if context.last_user_message is None:
                raise UsageError("There is nothing to ask again. Send a message first.")
            spoken = (i for i in reversed(context) if i.kind in (Kind.USER, Kind.ASSISTANT))
            last = next((item for item in spoken if item.state is not State.DROPPED), None)
            if last and last.kind is Kind.ASSISTANT and not context.results(last):
                if last.state is State.PINNED:
                    raise UsageError(f"The answer, #{last.id}, is pinned. /unpin it to ask again.")
                drop = SetState(Action.DROP, (last.id,))
                self.thread.session.edit(drop, Actor.USER, reason="asked again", agreed=True)
        return await self.run()

    def go_on(self, *, one_step: bool = False) -> None:
        """Let a paused run go on, or the next run begin without a pause."""
        self._refuse_if_busy()
        self.stepper.go_on(one_step=one_step)

    def result_so_far(self, stop: StopReason, why: str = "") -> RunResult:
        """What has come of the latest run."""
        return RunResult(self._answer, stop, why, tuple(self._refused))

    def take_back(self) -> str | None:
        """Remove the last queued message, and return it."""
        if not self.waiting:
            return None
        message = self.waiting.pop()
        self.thread.emit(StatusChanged())
        return message.typed or message.text

    def stop(self) -> None:
        """Stop the run and any search. All that has arrived is kept.

        A paused run outlasts what the user began on the side, and ends at the next stop.
        """
        if not self._tasks:
            self.stepper.end(RunStopped(StopReason.INTERRUPTED, "Stopped."))
        self._tasks.stop()

    def leave_paused(self) -> None:
        """End a paused run with nothing logged, as its session is closing."""
        self.stepper.end(RunStopped(StopReason.PAUSED, ""))

    async def stopped(self) -> None:
        """Stop, and wait until what was under way has been recorded."""
        self.stop()
        await self._tasks.wait()

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        """Keep the model from working on the context for a while."""
        self._refuse_if_busy()
        async with self._context_lock:
            yield

    @asynccontextmanager
    async def exclusive_and_idle(self) -> AsyncIterator[None]:
        """Like `exclusive`, for rewriting or leaving the log, which nothing may then write to."""
        async with self.exclusive():
            if self._tasks:
                raise UsageError(
                    "A request on the side is under way. Wait, or stop it with escape."
                )
            if self._searches:
                raise UsageError("/why is under way. Let it finish, or say no to it with escape.")
            yield

    @contextmanager
    def searching(self) -> Iterator[None]:
        """Keep the log and the model as they are, from a search's quote until its result closes.

        It holds a copy of the context, which a redaction would not reach.
        """
        self._searches += 1
        try:
            yield
        finally:
            self._searches -= 1

    async def until_stopped(self, work: Awaitable[_Value]) -> _Value:
        """Run some work that `stop` and the deadline can end. Either raises `RunStopped`."""
        return await self._tasks.run(work, self.thread.project.limits)

    def _refuse_if_busy(self) -> None:
        if not self.busy:
            return
        if self.stepper.paused_subagents:
            raise UsageError(
                "The main thread is waiting for a subagent that is paused. "
                "/continue it, or stop it with escape."
            )
        doing = "Your last command is still running" if self.paused else "The model is working"
        raise UsageError(f"{doing}. Wait for it, or stop it with escape.")

    def _message_is_waiting(self) -> bool:
        return bool(self.waiting or self.waiting_in_parent)

    async def _run(self) -> RunResult:
        from kamchatka_tui.agent.calls import CallRunner

        self.calls = CallRunner(self.thread, self._message_is_waiting)
        self._answer, self._refused, self._continued = "", self.calls.refused, 0
        stop, why = StopReason.INTERRUPTED, ""
        try:
            pause = await self._work(resumed=False)
            while pause:
                await self.stepper.rest(pause)
                pause = await self._work(resumed=True)
            stop = StopReason.FINISHED
        except RunStopped as stopped:
            stop, why = stopped.stop, str(stopped)
        except KamchatkaError as error:
            stop, why = StopReason.FAILED, str(error)
        finally:
            self.stepper.run_ended(stop)
        if why:
            self.thread.notice("error" if stop is StopReason.FAILED else "warning", why)
        return self.result_so_far(stop, why)

    async def _work(self, *, resumed: bool) -> Paused | None:
        """Take steps until the run ends, or until it is to pause."""
        async with self._context_lock:
            try:
                with self.thread.activity("working"):
                    await self.until_stopped(self._run_steps(resumed=resumed))
            except PauseDue as due:
                return due.pause
        return None

    async def _run_steps(self, *, resumed: bool) -> None:
        await self._admit_messages()
        if resumed and not (self._continued or awaits_a_turn(self.thread.session.context)):
            self.thread.notice("info", "Nothing is left to answer, so the run has ended.")
            return
        await self.ready(self.thread)
        self.toolbox.refresh()
        while True:
            if resumed:  # The step was counted before its pause.
                self.thread.project.limits.check()
            else:
                self.thread.project.limits.take_step()
            resumed = False
            await self._admit_messages()
            turn, finish = await self._query()
            self.stepper.request_was_answered()
            self._answer = turn.text if turn else ""
            # A call that the token limit cut short is answered with an error, and tried again.
            if turn and turn.calls and finish in (FinishReason.COMPLETE, FinishReason.LENGTH):
                await self.calls.run(turn, self.toolbox.offered)
                if self.calls.skipped_for_message and self.waiting_in_parent:
                    raise RunStopped(StopReason.INTERRUPTED, _FOR_THE_MAIN_THREAD)
            elif finish in _STOPS:
                raise RunStopped(*_STOPS[finish])
            elif not self.waiting:
                if await stop_hook_wants_more(self.thread, self._answer, self._continued):
                    self._continued += 1
                    continue
                if not self._answer.strip():
                    self.thread.notice("warning", "The model said nothing. /retry asks again.")
                return

    async def _query(self) -> tuple[Item | None, FinishReason]:
        """The model's next turn. If it is stopped part-way, what it has said is the answer."""
        began = self.thread.session.context.seq
        try:
            return await query(self.thread, self.compactor, self.stepper.check)
        except (asyncio.CancelledError, RunStopped):
            last = next(reversed(self.thread.session.context))
            if last.kind is Kind.ASSISTANT and last.added_seq > began:
                self._answer = last.text
            raise

    async def _admit_messages(self) -> None:
        thread = self.thread
        if mentions := self.mentions_to_attach:
            self.mentions_to_attach = []
            await attach_mentions(thread, mentions)
        while self.waiting:
            message = self.waiting[0]
            from_hooks = await self._checked_by_hooks(message)
            await attach_mentions(thread, message.mentions)
            if self.waiting and self.waiting[0] is message:  # Else it was taken back meanwhile.
                add_items(thread, from_hooks)
                entry = Entry(kind=Kind.USER, label="user", content=plain(message.text))
                thread.session.add(entry, Actor.USER)
                del self.waiting[0]  # Only now, so that a full disk does not lose it.
                thread.emit(StatusChanged())

    async def _checked_by_hooks(self, message: UserMessage) -> list[Entry]:
        try:
            return await before_message(self.thread, message.typed or message.text)
        except UsageError:
            self.waiting[:] = [other for other in self.waiting if other is not message]
            raise
