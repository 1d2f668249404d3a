"""The small project that the tour takes place in, with one true note and one false."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kamchatka_tui.demo.model import ScriptedModel
from kamchatka_tui.launch.options import Options
from kamchatka_tui.store.folders import Folders
from kamchatka_tui.store.notes import Notes
from kamchatka_tui.tool_table import TOOLS

NOTES = (
    "The longest file is app.py, at 214 lines. This was checked.",
    "The tests run with: python -m unittest",
)

_FILES = {
    "README.md": "# Tides\n\nPrints the height of the tide at each station.\n",
    "app.py": "".join(f"STATION_{n} = {n * 37 % 101}\n" for n in range(214)),
    "data.csv": "".join(f"{day},{day * 53 % 400 / 100}\n" for day in range(359)),
    "test_app.py": "import app\n\nassert app.STATION_1 == 37\n",
}
_SETTINGS = {
    "mode": "ask",
    "allow": ["shell:ls", "shell:wc *"],
    "tools": tuple(TOOLS),
    "notes": True,
    "checkpoints": False,
    "read_setup": False,
}


@contextmanager
def tour_options(*, interactive: bool) -> Iterator[Options]:
    """A temporary project and data folder. The config is the user's, so that `/model` lasts."""
    with TemporaryDirectory(prefix="kamchatka-tour-") as temporary:
        root = Path(temporary).resolve() / "tides"
        root.mkdir()
        for name, text in _FILES.items():
            (root / name).write_text(text)
        folders = Folders.find()._replace(data=root.parent / "data")
        notes = Notes(folders.project(root))
        for text in NOTES:
            notes.update({notes.new_key(): text})
        yield Options(
            root=root,
            flags=_SETTINGS,
            folders=folders,
            interactive=interactive,
            stand_in=ScriptedModel(paced=interactive),
        )
