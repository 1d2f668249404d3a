"""The tools that the model is offered."""

from collections.abc import Collection, Mapping

from kamchatka_tui.agent.amend import Amend
from kamchatka_tui.agent.introspect import Introspect
from kamchatka_tui.agent.oversize import result_limit
from kamchatka_tui.agent.runtime import Runtime
from kamchatka_tui.context.events import ToolsChanged
from kamchatka_tui.tools.base import Tool
from kamchatka_tui.tools.builtin import builtin_tools
from kamchatka_tui.tools.mcp import McpHub

BUILT_IN = ("shell", "read", "write", "edit", "search", "introspect", "amend")
MCP = "mcp"

# Numbered lines of code run to about three characters a token. A denser read is cut as any is.
_CHARACTERS_A_TOKEN = 2.6


class Toolbox:
    """The built-in tools and those of MCP servers. The set changes only between user turns."""

    def __init__(self, runtime: Runtime, wanted: Collection[str] | None, hub: McpHub) -> None:
        self._runtime = runtime
        self._wanted = wanted
        self._built_in: list[Tool] = []
        self.hub = hub
        self.offered: Mapping[str, Tool] = {}

    def refresh(self) -> None:
        """Offer the tools that there are now, and log the set if it has changed."""
        self._built_in = self._built_in or self._make_built_in()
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

    def _known_digest(self, name: str) -> str | None:
        return self._runtime.session.context.digests.get(name)

    def _make_built_in(self) -> list[Tool]:
        runtime = self._runtime
        on_the_machine = builtin_tools(
            runtime.workspace,
            runtime.shell,
            self._known_digest,
            read_limit=lambda: int(result_limit(runtime) * _CHARACTERS_A_TOKEN),
            rules=lambda: runtime.rules,
        )
        return [*on_the_machine, Introspect(runtime), Amend(runtime)]
