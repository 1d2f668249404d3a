"""`make screenshots`: pictures of the running app, in tmux. The model is always a script."""

import asyncio
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.long_session import write_long_session
from tests.support.rig import COMMAND, model_flags
from tests.support.server import ScriptedServer
from tests.support.terminal import Terminal


@contextmanager
def tour(size):
    with (
        tempfile.TemporaryDirectory() as home,
        Terminal([*COMMAND, "--demo"], size, {"KAMCHATKA_HOME": home}) as screen,
    ):
        screen.wait_for("(1 of 7)")
        yield screen


@contextmanager
def long_session(*, longer=False):
    """Gives a function that opens the scripted session, at a size and in a theme."""
    with tempfile.TemporaryDirectory() as name, ScriptedServer() as server:
        home, project = Path(name) / "home", Path(name).resolve() / "tides"
        os.environ.update(KAMCHATKA_HOME=str(home), KAMCHATKA_OFFLINE="1")
        log = asyncio.run(write_long_session(project, server, longer=longer))
        (home / "config").mkdir(exist_ok=True)

        @contextmanager
        def opened(size, theme="dark"):
            (home / "config" / "config.toml").write_text(f'theme = "{theme}"')
            command = [*COMMAND, *model_flags(server), "--session", log]
            with Terminal(command, size, cwd=project) as screen:
                screen.wait_for("scripted ·")
                screen.wait_for("of 24k")
                yield screen

        yield opened


def step(screen, keys, expected):
    screen.keys(*keys.split())
    screen.wait_for(expected)


def picture(screen, path):
    time.sleep(0.7)  # The totals and the preview follow a moment after the rows.
    screen.png(path)


def as_far_as_the_revision(screen, why=None):
    step(screen, "Enter", "(2 of 7)")
    step(screen, "Enter", "❯ Search")
    screen.answer()
    screen.wait_for("run 1")
    if why:
        picture(screen, why)
    step(screen, "Escape", "(3 of 7)")
    step(screen, "Enter", "(4 of 7)")


def timeline(path):
    with long_session(longer=True) as opened, opened((140, 42)) as screen:
        step(screen, "F9", "Costliest items")
        step(screen, "[ [ [", "broke at")
        picture(screen, path)


def main(folder):
    folder.mkdir(exist_ok=True)
    with long_session() as opened:
        with opened((140, 42)) as screen:
            picture(screen, folder / "panes.png")
        with opened((140, 42), "light") as screen:
            step(screen, "C-o 5 9 G", "drop saves")
            picture(screen, folder / "light.png")
        with opened((80, 24)) as screen:
            picture(screen, folder / "80x24.png")
    timeline(folder / "timeline.png")
    with tour((100, 26)) as screen:
        as_far_as_the_revision(screen, folder / "why.png")
        step(screen, "C-o 2 G Enter", "as stored")
        step(screen, "Left", "version 2")
        picture(screen, folder / "revision.png")
        step(screen, "q", "─ chat")
        step(screen, "7 G t", "reasoning · request")
        picture(screen, folder / "reasoning.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
