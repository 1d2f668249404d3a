"""Which folders a command line plainly removes. What the sandbox guards there would stop it."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from kamchatka_tui.errors import WorkspaceError
from kamchatka_tui.tools import syntax
from kamchatka_tui.tools.gate import FileGate
from kamchatka_tui.workspace.confinement import holder
from kamchatka_tui.workspace.files import real_path

_RECURSIVE = re.compile(r"-[a-zA-Z]*[rR].*|--recursive")


def removed_folders(command: str, root: Path) -> list[Path]:
    """The resolved folders that are named to `rm -r`, up to a `cd` that cannot be followed."""
    if "rm" not in command:
        return []
    here = root
    removed: list[Path] = []
    for program, *arguments in syntax.parse(command).commands:
        paths = [word for word in arguments if not word.startswith("-")]
        if program in ("cd", "pushd", "popd"):
            # Parentheses would end its effect, and the parser does not keep them.
            if "(" in command or len(places := list(_folders(paths, here))) != 1:
                break
            here = places[0]
        elif program == "rm" and any(map(_RECURSIVE.fullmatch, arguments)):
            removed += _folders(paths, here)
    return removed


def refuse_partial_removal(gate: FileGate, removed: list[Path], closed: dict[Path, str]) -> None:
    """Raise if one of these folders holds the workspace's `.git`, or a path closed for a reason."""
    kept = closed | {gate.workspace.root / ".git": "It holds git's hooks and settings."}
    for path, why in kept.items() if removed else ():
        folder = holder(path, removed)
        if folder and gate.workspace.contains(folder) and os.path.lexists(path):
            raise WorkspaceError(
                f"Nothing ran: the sandbox would not let {gate.workspace.name(path)} be "
                f"removed. {why} Leave it out, or set `unconfined` to ask the user."
            )


def _folders(patterns: list[str], here: Path) -> Iterator[Path]:
    for pattern in patterns:
        for name in glob.glob(pattern, root_dir=here) if "\0" not in pattern else ():
            if (here / name).is_dir() and not (here / name).is_symlink():
                yield real_path(here / name)
