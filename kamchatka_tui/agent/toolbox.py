"""The tools that the model is offered."""

import asyncio
from collections.abc import Collection, Mapping
from functools import cached_property

from kamchatka_tui.agent.runtime import Runtime
from kamchatka_tui.agent.tool_names import MCP
from kamchatka_tui.context.events import ToolsChanged
from kamchatka_tui.tools.base import Tool
from kamchatka_tui.tools.mcp import McpHub


class Toolbox:
    """The built-in tools and those of MCP servers. The set changes only between user turns."""

    def __init__(self, runtime: Runtime, wanted: Collection[str] | None, hub: McpHub) -> None:
        self._runtime = runtime
        self._wanted = wanted
        self.hub = hub
        self.offered: Mapping[str, Tool] = {}

    async def prepare(self) -> None:
        """Make the built-in tools in a thread, so that the first `refresh` holds up no key."""
        await asyncio.to_thread(lambda: self._built_in)

    def refresh(self) -> None:
        """Offer the tools that there are now, and log the set if it has changed."""
        wanted = self._wanted
        tools = [tool for tool in self._built_in if wanted is None or tool.spec.name in wanted]
        tools += [
            tool
            for tool in self.hub.tools()
            if wanted is None or MCP in wanted or tool.spec.name in wanted
        ]
        self.offered = {tool.spec.name: tool for tool in tools}
        specs = tuple(tool.spec for tool in self.offered.values())
        if specs != self._runtime.session.context.tools:
            self._runtime.session.record(ToolsChanged(tools=specs))

    @cached_property
    def _built_in(self) -> list[Tool]:
        from kamchatka_tui.agent.built_in import built_in_tools

        return built_in_tools(self._runtime)
