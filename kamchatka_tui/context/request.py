"""The one function that turns a context into a request."""

import copy
import hashlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Self

from kamchatka_tui.context.content import is_sealed, plain
from kamchatka_tui.context.context import Context
from kamchatka_tui.context.item_messages import (
    PICTURE_LEFT_OUT,
    ItemMessages,
    messages_before_turn,
    messages_of_item,
    messages_of_turn,
)
from kamchatka_tui.context.items import FinishReason, Item, Kind, State
from kamchatka_tui.context.marks import mark
from kamchatka_tui.context.messages import Message, Repair, Request, RequestTarget
from kamchatka_tui.context.updates import Update
from kamchatka_tui.context.wording_for_claude import system_for_claude, tools_for_claude

# One line serves at the start, in the middle and at the end, so that a request which ended with
# it is still the beginning of the next.
USER_LINE = Message("user", plain("Continue."))
ASSISTANT_LINE = Message("assistant", plain("I have the results."))
NO_SYSTEM = Message("system", ())
OUR_SYSTEM_ITEM = "You are a coding agent in the user's terminal"
"""How the built-in system item begins. One that the user wrote is sent with nothing added."""


def build_request(context: Context, target: RequestTarget) -> Request:
    """The request that this context makes for this endpoint, with every repair recorded."""
    if target not in context.requests:
        context.requests[target] = _built(context, target)
    return context.requests[target]


def _built(context: Context, target: RequestTarget) -> Request:
    """Build on the last request's beginning, if the context has only grown since."""
    earlier: _Builder = context.beginnings.get(target) or _Builder(context, target)
    builder = earlier.copy()
    # The last turn can still gain results.
    last = next((item for item in reversed(context) if item.kind is not Kind.RESULT), None)
    if last:
        builder.take_items(context, context.position(last.id))
        context.beginnings[target] = builder.copy()
    builder.take_items(context, len(context))
    return builder.finish(context)


def _system(item: Item, target: RequestTarget, facts: str) -> ItemMessages:
    """The system item, ending with the first briefing if it is ours."""
    stored = messages_of_item(item, target)
    text = (
        f"{item.text}\n\n{facts}" if facts and item.text.startswith(OUR_SYSTEM_ITEM) else item.text
    )
    repairs = stored.repairs
    if target.is_claude and (allowed := system_for_claude(text)) != text:
        text, repairs = allowed, (Repair(item.id, "Claude is not asked to quote its reasoning"),)
    if text == item.text:
        return stored
    return ItemMessages((Message("system", plain(text), item.id),), repairs)


@lru_cache(1_000)
def _update_message(text: str) -> Message:
    return Message("user", plain(mark(text)))


class _Builder:
    """Lines messages up, fills the gaps between them, and keeps the running hash."""

    def __init__(self, context: Context, target: RequestTarget) -> None:
        first = next(iter(context), None)
        opening = _system(first, target, context.updates.first_facts) if first else ItemMessages()
        self._target = target
        self._taken = 1
        self._folded: set[int] = set()
        self._compacted = context.history.last_compaction()
        self._system = opening.messages[0] if opening.messages else NO_SYSTEM
        self._messages: list[Message] = []
        self._repairs = list(opening.repairs)
        self._withheld: dict[int, str] = {}
        self._signed_turns: list[int] = []
        self._settled = 0
        self._last_role = "system"
        tools = tuple(t for t in context.tools if t.name not in target.refused_tools)
        self._tools = tools_for_claude(tools) if target.is_claude else tools
        self._can_look = any(tool.name == "introspect" for tool in tools)
        self._hash = hashlib.sha256() if target.binds_prefix else None
        if self._hash:
            self._hash.update(self._system.digest)
            for tool in self._tools:
                self._hash.update(tool.model_dump_json().encode())

    def copy(self) -> Self:
        """A builder that can go on without changing this one."""
        other = copy.copy(self)
        other._folded, other._withheld = self._folded.copy(), self._withheld.copy()
        other._messages, other._repairs = self._messages.copy(), self._repairs.copy()
        other._signed_turns = self._signed_turns.copy()
        other._hash = self._hash.copy() if self._hash else None
        return other

    def take_items(self, context: Context, end: int) -> None:
        """Add the items that it lacks, up to this position."""
        for number in context.order[self._taken : end]:
            item = context[number]
            entry = item.entry
            if entry.sources:
                self._folded.update(entry.sources)
            if updates := context.updates.before.get(number):
                self._tell(
                    updates, dropped=item.state is State.DROPPED, folded=number in self._folded
                )
            if entry.kind is Kind.ASSISTANT:
                self._add_turn(item, context.results(item))
            elif entry.kind is not Kind.RESULT:
                self._add(messages_of_item(item, self._target, self._can_look))
            self._taken += 1

    def finish(self, context: Context) -> Request:
        self._tell(context.updates.latest)
        self._ensure_prompted()
        return Request(
            system=self._system,
            tools=self._tools,
            messages=tuple(self._messages),
            repairs=tuple(self._repairs),
            withheld=self._withheld,
            signed_turns=tuple(self._signed_turns),
            without_pictures=frozenset(
                one.item for one in self._repairs if one.item and one.why == PICTURE_LEFT_OUT
            ),
            prefix_hash=self._prefix(),
            settled=self._settled,
        )

    def _add(self, sent: ItemMessages) -> None:
        self._repairs += sent.repairs
        for message in sent.messages:
            self._append(message)

    def _tell(
        self, updates: Iterable[Update], *, dropped: bool = False, folded: bool = False
    ) -> None:
        for update in updates:
            if update.is_sent(self._compacted, dropped=dropped, folded=folded):
                self._repairs.append(Repair(None, f"the model is told: {update.text}"))
                self._append(_update_message(update.text))

    def _add_turn(self, turn: Item, results: tuple[Item, ...]) -> None:
        sent = messages_of_turn(turn, results, self._target, False, self._can_look)
        if sent.messages:
            self._ensure_prompted()
            if sent.has_marker:
                self._settled = len(self._messages)
            self._add(messages_before_turn(turn))
            if _has_seals(turn):
                sent = self._sealed_if_possible(turn, results) or sent
        self._add(sent)

    def _sealed_if_possible(self, turn: Item, results: tuple[Item, ...]) -> ItemMessages | None:
        if why := self._why_withheld(turn, results):
            self._withheld[turn.id] = why
            self._repairs.append(Repair(turn.id, f"its signed reasoning is withheld: {why}"))
            return None
        self._signed_turns.append(turn.id)
        return messages_of_turn(turn, results, self._target, True, self._can_look)

    def _why_withheld(self, turn: Item, results: tuple[Item, ...]) -> str | None:
        info, target = turn.entry.turn, self._target
        if info is None or info.issuer != target.issuer:
            return "another provider signed it"
        if not target.resends_seals:
            return "this request carries none"
        if turn.seal_refused:
            return "the provider refused it"
        if info.finish in (FinishReason.CUT_OFF, FinishReason.INTERRUPTED):
            return "the turn did not finish"
        lost_a_call = any(result.state is State.DROPPED for result in results)
        if turn.version != 1 or not turn.state.is_sent_whole or lost_a_call or turn.redacted:
            return "the turn was changed"
        if target.binds_prefix and info.prefix != self._prefix():
            return "something before it was changed"
        return None

    def _ensure_prompted(self) -> None:
        if self._last_role in ("system", "assistant"):
            self._repairs.append(Repair(None, "a fixed user line stands where one is missing"))
            self._append(USER_LINE)

    def _append(self, message: Message) -> None:
        follows_result = message.role == "user" and self._last_role == "tool"
        if follows_result and not self._target.user_after_result:
            self._repairs.append(Repair(None, "a fixed assistant line follows a tool result"))
            self._append(ASSISTANT_LINE)
        self._messages.append(message)
        self._last_role = message.role
        if self._hash:
            self._hash.update(message.digest)

    def _prefix(self) -> str:
        return self._hash.hexdigest()[:32] if self._hash else ""


def _has_seals(turn: Item) -> bool:
    found: bool | None = turn.memo.get("has seals")
    if found is None:
        found = turn.memo["has seals"] = any(map(is_sealed, turn.entry.content))
    return found
