"""Tools from MCP servers. The SDK is slow to import, so only `connection` and `stdio` do."""

from kamchatka_tui.tools.mcp.hub import McpHub, McpStatus
from kamchatka_tui.tools.mcp.server import McpServer

__all__ = ["McpHub", "McpServer", "McpStatus"]
