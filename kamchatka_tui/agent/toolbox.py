"""The tools that the model is offered, and what MCP servers say of how to use theirs."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property

from kamchatka_tui.context.content import plain
from kamchatka_tui.context.events import SubagentStarted, ToolsChanged
from kamchatka_tui.context.items import Actor, Entry, Item, Kind, Origin, State
from kamchatka_tui.errors import UsageError
from kamchatka_tui.mcp import McpLink
from kamchatka_tui.thread.thread import Thread
from kamchatka_tui.tool_table import MCP, STAND_INS, is_off, server_of, tool_info, whole_server
from kamchatka_tui.tools.base import Tool


class Toolbox:
    """The built-in tools and those of MCP servers. The set changes only between runs."""

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self.offered: Mapping[str, Tool] = {}
        self._added: list[Callable[[], Tool]] = []

    def add(self, make: Callable[[], Tool]) -> None:
        """Add a tool of this thread's alone, before any is loaded. It is made with the others."""
        self._added.append(make)

    async def load(self) -> None:
        """Import the built-in tools in a worker thread, so that `refresh` holds up no key."""
        await asyncio.to_thread(lambda: self._built_in)

    @property
    def is_loaded(self) -> bool:
        return "_built_in" in vars(self)

    def available(self) -> list[Tool]:
        """The tools that there are now, with those that the user has turned off."""
        project = self._thread.project
        wanted = project.wanted_tools
        tools = [tool for tool in self._built_in if wanted is None or tool.spec.name in wanted]
        if (wanted is None or MCP in wanted) and not self._thread.rules.read_only:
            tools += project.mcp.tools()
        link = self._thread.parent
        return [tool for tool in tools if not link or _is_given(tool.spec.name, link.started)]

    def refresh(self) -> None:
        """Offer the tools that are on, and log the set if it has changed.

        A tool that is off in the main thread is off for its subagents too.
        """
        session, link = self._thread.session, self._thread.parent
        own = session.context.tools_off
        off = (*own, *link.thread.session.context.tools_off) if link else own
        tools = [tool for tool in self.available() if not is_off(tool.spec.name, off)]
        sent = _as_sent(tools)
        self.offered = {tool.spec.name: tool for tool in (*tools, *sent)}
        pass_on_instructions(self._thread, self.offered)
        specs = tuple(tool.spec for tool in sent)
        if session.context.tools != specs and session.context.tools != session.mask.within(specs):
            session.record(ToolsChanged(tools=specs, off=own or None))

    def switch(self, names: Iterable[str], *, on: bool) -> None:
        """Log that tools, or all of a server's, are on or off from the next `refresh`."""
        context = self._thread.session.context
        present = [tool.spec.name for tool in self.available()]
        known = {*present, *(tool.name for tool in context.tools), *context.tools_off}
        off = set(context.tools_off)
        for name in (_resolved(name, known) for name in names):
            server = server_of(name)
            if name == whole_server(server):
                off -= {other for other in off if server_of(other) == server}
            elif on and whole_server(server) in off:
                off.remove(whole_server(server))
                off.update(other for other in present if server_of(other) == server)
            off = off - {name} if on else off | {name}
        if off != set(context.tools_off):
            self._thread.session.record(
                ToolsChanged(tools=context.tools, off=(*sorted(off),) or None)
            )

    @cached_property
    def _built_in(self) -> list[Tool]:
        from kamchatka_tui.agent.built_in_tools import built_in_tools

        tools = [*built_in_tools(self._thread), *(make() for make in self._added)]
        if (link := self._thread.parent) and link.started.read_only:
            return [tool for tool in tools if not tool_info(tool.spec.name).only_writes]
        return tools


def _as_sent(tools: list[Tool]) -> list[Tool]:
    """The tools whose definitions go in each request."""
    if not (theirs := [tool.spec for tool in tools if server_of(tool.spec.name)]):
        return tools
    from kamchatka_tui.mcp.on_demand import stand_ins

    ours = [tool for tool in tools if not server_of(tool.spec.name)]
    return [*ours, *instead] if (instead := stand_ins(theirs)) else tools


def _is_given(name: str, subagent: SubagentStarted) -> bool:
    """An agent's file cannot name the tools that tend its context, so it always has those."""
    named = subagent.tools is None or any(fnmatchcase(name, one) for one in subagent.tools)
    refused = any(fnmatchcase(name, one) for one in subagent.without or ())
    return name in ("introspect", "amend") or (named and not refused)


def _resolved(name: str, known: Collection[str]) -> str:
    if name in STAND_INS:
        raise UsageError(
            f"{name} stands for the MCP servers' tools. Name a server or one of those."
        )
    if name in known:
        return name
    if name in map(server_of, known):
        return whole_server(name)
    raise UsageError(f"There is no tool or server called {name}. /tools lists them.")


def pass_on_instructions(thread: Thread, offered: Collection[str]) -> None:
    """Give a server's instructions an item, once in a session, if any of its tools is offered."""
    if thread.session.is_only_shown:
        return
    for link in thread.project.mcp.links.values():
        if link.status.state == "starting":  # Those after it wait, so the order is always the same.
            return
        is_offered = any(tool.spec.name in offered for tool in link.tools)
        if link.instructions and is_offered and not instructions_item(thread, link):
            entry = Entry(
                kind=Kind.REFERENCE,
                label=_label(link),
                content=plain(link.instructions),
                state=State.PINNED,
                origin=Origin.SERVER,
            )
            thread.session.add(entry, Actor.PROGRAM)


def instructions_item(thread: Thread, link: McpLink) -> Item | None:
    """The item for a server's instructions, whatever has been done to it since.

    A subagent has copies of its parent's items, so the parent's counts as its own.
    """
    threads = (thread.parent.thread, thread) if thread.parent else (thread,)
    items = (
        item for one in threads for item in one.session.context if item.origin is Origin.SERVER
    )
    return next((item for item in items if item.label == _label(link)), None)


def _label(link: McpLink) -> str:
    return f"instructions of the MCP server {link.name}"
