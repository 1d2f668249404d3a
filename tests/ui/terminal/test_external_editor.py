import shlex
import sys
from pathlib import Path

import pytest
from textual.app import App

from kamchatka_tui.errors import KamchatkaError
from kamchatka_tui.ui.terminal.external_editor import edit_externally


@pytest.fixture
def edit(monkeypatch):
    async def edit(editor, text="text"):
        monkeypatch.setenv("VISUAL", "")
        monkeypatch.setenv("EDITOR", editor)
        async with App().run_test() as pilot:
            return await edit_externally(pilot.app, text)

    return edit


async def test_the_file_is_private_and_removed(edit):
    script = "import os, sys; p = sys.argv[1]; print(oct(os.stat(p).st_mode), p, file=open(p, 'w'))"
    mode, path = (await edit(shlex.join([sys.executable, "-c", script]))).split(" ", 1)
    assert (mode, Path(path).suffix) == ("0o100600", ".md")
    assert not Path(path).parent.exists()


@pytest.mark.parametrize("text", ["a\r\nb\n", "é", ""])
async def test_untouched_text_comes_back_the_same(edit, text):
    assert await edit("true", text) == text


async def test_an_editor_that_gives_up_changes_nothing(edit):
    assert await edit("false") is None


@pytest.mark.parametrize(
    ("editor", "advice"),
    [("", "Set .EDITOR"), ("'open", "quotes"), ("no-such-editor", "Install"), ("rm", "Check")],
)
async def test_a_failure_says_what_to_do(edit, editor, advice):
    with pytest.raises(KamchatkaError, match=advice):
        await edit(editor)
