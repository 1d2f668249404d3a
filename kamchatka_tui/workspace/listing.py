"""The files of a folder that no ignore file excludes, by ripgrep or by a walk of our own."""

import os
import shutil
import subprocess
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from pathlib import Path

from kamchatka_tui.workspace.ignores import Ignores, with_slash

_RIPGREP = Ignores(as_ripgrep=True)


def files_under(folder: Path, limit: int) -> list[str]:
    """Up to `limit` files, sorted and relative to the folder. Links are not followed."""
    command = ripgrep_command(folder)
    with closing(_ask_ripgrep(command, folder) if command else _walk(with_slash(folder))) as names:
        return sorted(islice(names, limit))


def ripgrep_command(folder: Path) -> list[str] | None:
    """The start of an `rg` command that sees the files our walk would, if `rg` is installed."""
    program = shutil.which("rg")
    if program is None or not os.access(folder, os.X_OK):
        return None
    command = [program, "--no-config", "--no-messages", "--null", "--hidden", "--glob=!.git"]
    command.append("--no-ignore-global")
    # Whoever names an ignored folder wants to see inside it.
    if _RIPGREP.inherited_by(with_slash(folder)) is None:
        command += ["--no-require-git", "--no-ignore-parent"]
    return command


def _ask_ripgrep(command: list[str], folder: Path) -> Generator[str]:
    with subprocess.Popen(
        [*command, "--files"],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        assert process.stdout is not None
        try:
            rest = b""
            while chunk := process.stdout.read(65_536):
                *names, rest = (rest + chunk).split(b"\0")
                yield from map(os.fsdecode, names)
        finally:
            process.kill()


def _walk(top: str) -> Generator[str]:
    waiting = [("", _RIPGREP.inherited_by(top) or _RIPGREP)]
    while waiting:
        prefix, inherited = waiting.pop()
        try:
            entries = list(os.scandir(top + prefix))
        except OSError:
            continue
        ignores = inherited.entering(top + prefix)
        for entry in entries:
            if entry.name == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                if not ignores.match(f"{entry.path}/"):
                    waiting.append((f"{prefix}{entry.name}/", ignores))
            elif entry.is_file(follow_symlinks=False) and not ignores.match(entry.path):
                yield prefix + entry.name
