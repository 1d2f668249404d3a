"""The five tools for work on the user's machine."""

from collections.abc import Callable

from kamchatka_tui.tools.base import Tool
from kamchatka_tui.tools.change import Changer, EditTool, WriteTool
from kamchatka_tui.tools.permissions import Rules
from kamchatka_tui.tools.places import Places
from kamchatka_tui.tools.read import ReadTool
from kamchatka_tui.tools.search import SearchTool
from kamchatka_tui.tools.shell import ShellTool
from kamchatka_tui.workspace.files import Workspace
from kamchatka_tui.workspace.shell import Shell


def builtin_tools(
    workspace: Workspace,
    shell: Shell,
    known_digest: Callable[[str], str | None],
    *,
    read_limit: Callable[[], int],
    rules: Callable[[], Rules] = Rules,
) -> list[Tool]:
    """`shell`, `read`, `write`, `edit` and `search`.

    `known_digest` gives a file's digest as the model last read or wrote it, and `read_limit` the
    characters that one read may return. With `rules`, a search leaves out what may not be read.
    """
    places = Places(workspace, shell.sandbox, rules)
    changer = Changer(places, known_digest)
    return [
        ShellTool(workspace, shell),
        ReadTool(places, read_limit),
        WriteTool(changer),
        EditTool(changer),
        SearchTool(places),
    ]
