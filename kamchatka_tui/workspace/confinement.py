"""What a sandbox back end is asked to enforce, and what it offers in return."""

from pathlib import Path
from typing import NamedTuple, Protocol

from kamchatka_tui.workspace.processes import Launch


class Policy(NamedTuple):
    """What a confined command may reach. Of two nested folders, the inner one's rule holds."""

    workspace: Path
    scratch: Path
    """Our folder for this run, which commands may read."""
    temporary: Path
    """The commands' own temporary folder."""
    writable: tuple[Path, ...]
    """The workspace, the temporary folder, and the folders that the user opened."""
    hidden: tuple[Path, ...]
    network: bool


class Backend(Protocol):
    """One way to confine commands. Making one raises WorkspaceError where it cannot work."""

    summary: str
    details: str

    def confine(self, argv: tuple[str, ...]) -> Launch:
        """How to start this program so that it is confined."""

    def close(self) -> None:
        """Let go of what the commands shared."""
