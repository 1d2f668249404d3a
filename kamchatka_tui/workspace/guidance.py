"""What a project tells an agent: its instruction files and its skills."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kamchatka_tui.errors import WorkspaceError
from kamchatka_tui.workspace.files import Workspace, descent, repository_root
from kamchatka_tui.workspace.secrets import is_secret
from kamchatka_tui.workspace.text import decode_text

MAX_SKILLS = 100
MAX_NAME_CHARACTERS = 64
MAX_DESCRIPTION_CHARACTERS = 1024

_INSTRUCTION_NAMES = ("AGENTS.md", "CLAUDE.md")
_SKILL_FOLDERS = (".agents/skills", ".claude/skills")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(
    r"^(\w+)[ \t]*:[ \t]*(?:[>|][+-]?[ \t]*$)?(.*(?:\n(?:[ \t].*|$))*)", re.MULTILINE
)


class Skill(NamedTuple):
    """Instructions that the model reads when a task fits their description."""

    name: str
    description: str
    path: Path


def instruction_files(workspace: Workspace) -> list[Path]:
    """Each folder's AGENTS.md, else its CLAUDE.md, from the repository's top to the workspace."""
    folders = _project_folders(workspace)
    found: dict[Path, Path] = {}
    for folder in folders:
        paths = (folder / name for name in _INSTRUCTION_NAMES)
        if path := next((path for path in paths if _belongs(path, folders[0])), None):
            found.setdefault(path.resolve(), path)
    return list(found.values())


def find_skills(workspace: Workspace, extra_folders: Iterable[Path]) -> list[Skill]:
    """The skills, by name. Of two with one name, the one nearer the workspace is kept."""
    folders = _project_folders(workspace)
    files = [
        path
        for folder in reversed(folders)
        for name in _SKILL_FOLDERS
        for path in _skill_files(folder / name)
        if _belongs(path, folders[0])
    ]
    files += [path for folder in extra_folders for path in _skill_files(folder)]
    skills: dict[str, Skill] = {}
    for path in files:
        if len(skills) < MAX_SKILLS and (skill := _read_skill(workspace, path)):
            skills.setdefault(skill.name, skill)
    return [skills[name] for name in sorted(skills)]


def _project_folders(workspace: Workspace) -> list[Path]:
    return descent(repository_root(workspace.root) or workspace.root, workspace.root)


def _belongs(path: Path, top: Path) -> bool:
    """Whether a file may be sent unasked. A link in a cloned project could lead to a key."""
    target = Path(os.path.realpath(path))
    if not (os.access(target, os.F_OK) and target.is_file()):
        return False
    if target.is_relative_to(top):
        return not is_secret(target.relative_to(top).as_posix())
    return target.suffix == ".md"


def _skill_files(folder: Path) -> list[Path]:
    try:
        return sorted(child / "SKILL.md" for child in folder.expanduser().iterdir())
    except OSError:
        return []


def _read_skill(workspace: Workspace, path: Path) -> Skill | None:
    """Read the two fields leniently: many published headers are not quite YAML."""
    try:
        text = decode_text(workspace.read(path))
    except WorkspaceError:
        return None
    header = _FRONT_MATTER.match(text)
    fields = {key: _scalar(value) for key, value in _FIELD.findall(header[1] if header else "")}
    opening = text[header.end() if header else 0 :].strip().partition("\n")[0].lstrip("# ")
    name = fields.get("name") or path.parent.name
    description = fields.get("description") or opening
    return Skill(name[:MAX_NAME_CHARACTERS], description[:MAX_DESCRIPTION_CHARACTERS], path)


def _scalar(value: str) -> str:
    value = " ".join(value.split())
    if len(value) > 1 and value[0] == value[-1] == '"':
        return value[1:-1].replace('\\"', '"')
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1].replace("''", "'")
    return value
