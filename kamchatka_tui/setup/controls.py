"""The files of a set-up that the agent cannot write unasked."""

import shlex

from kamchatka_tui.setup.places import Places
from kamchatka_tui.setup.prompts import PROJECT_SKILLS
from kamchatka_tui.setup.settings import PROJECT_FILES, FoundSettings
from kamchatka_tui.setup.trust import scripts_in
from kamchatka_tui.workspace.files import real_path
from kamchatka_tui.workspace.repository import Controls, Filler

_FOLDERS = (".claude/commands", ".claude/hooks", ".pi/prompts", *PROJECT_SKILLS)


def setup_controls(places: Places, settings: FoundSettings) -> Controls:
    """The settings, the commands and skills, and the scripts that hooks and servers name."""
    servers = (shlex.join((one.server.command, *one.server.args)) for one in settings.servers)
    commands = (*(hook.line for hook in settings.hooks), *servers)
    files = [places.root / name for name in PROJECT_FILES]
    files += (script for command in commands for script in scripts_in(command, places))
    folders = {real_path(places.root / name): Filler.FOLDER for name in _FOLDERS}
    return folders | dict.fromkeys(map(real_path, files), Filler.SOCKET)
