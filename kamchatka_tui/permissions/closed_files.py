"""Which files the rules close to commands, and which they make read-only."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from kamchatka_tui.errors import WorkspaceError, explained
from kamchatka_tui.files.git_contents import IndexEntry, staged
from kamchatka_tui.files.git_repository import Filler, Repository, personal_ignore_file
from kamchatka_tui.files.ignores import Ignores, with_slash
from kamchatka_tui.files.workspace import holder, real_path
from kamchatka_tui.permissions import syntax
from kamchatka_tui.permissions.decision import Verdict
from kamchatka_tui.permissions.paths import FileGate
from kamchatka_tui.permissions.ruled_paths import (
    RuleMatcher,
    in_few_folders,
    mentions_in,
    path_rules,
    paths_of,
)
from kamchatka_tui.permissions.rules import Rule
from kamchatka_tui.sandbox.confinement import Access
from kamchatka_tui.sandbox.control_files import PROJECT_FILE
from kamchatka_tui.sandbox.inventory import MAX_FOLDERS, InventoryResult
from kamchatka_tui.sandbox.package_manager_config import tokenless_copy, variables_naming
from kamchatka_tui.secrets.file_patterns import (
    holds_only_certificates,
    home_credentials,
    is_log,
    outputs_of,
    tool_settings,
)

_PRIVATE = "This program's logs and keys always are."
_DENIED = "A rule denies reading that. Do not try to get around it."
_UNCHANGEABLE = "A rule denies changing that. Do not try to get around it."
_ASKED = "A rule asks about that. Name its path in the command, and the user is asked."
_SECRET = (
    "That may hold secrets. If it is needed, the user can open it with an allow rule for reading "
    "it, as in /permissions allow read:.env"
)
TOKENLESS = (
    "It holds a token, so commands get at most its other settings. If the token is needed, the "
    "user can open the file with /permissions allow read:PATH"
)

_IN_BUILD_OUTPUT = re.compile(
    r"/([._]?build|cmake-build-[^/]*|_deps|dist|out|target|\.?venv|\.tox|\.cache|\.terraform)/"
)
_MANY_REPOSITORIES = 8
_GIT_IN_ANY_OF_THEM = re.compile(r"(?s)(?=.*\bgit\b).*(\$|submodule|xargs|-exec)")
_RECURSIVE = re.compile(r"-[a-zA-Z]*[rR].*|--recursive")
_GIT_LOOKS_AT_FILES = re.compile(
    r"\bgit\b.*\b(add|checkout|clean|commit|diff|reset|restore|stash|status)\b"
)
_GIT_TAKES_NEW_FILES = re.compile(r"\bgit\b.*\b(add|clean|stash)\b")


class Closed(NamedTuple):
    """What one command may not read, with the reason for each path as the model is told it."""

    access: Access
    reasons: dict[Path, str]
    unseen: frozenset[Path] = frozenset()
    """Those in which the command's git would find something new, if it could read them."""
    unchangeable: tuple[tuple[Path, str], ...] = ()
    """What it may read but not change, each with its reason."""


def find_closed_files(gate: FileGate) -> InventoryResult:
    """Bring the project's inventory up to date. The first time takes a while."""
    rules = path_rules(gate.rules())
    matcher = RuleMatcher.of(rules, gate.workspace.root) if rules else None
    return gate.sandbox.inventory.find(matcher)


def appeared(gate: FileGate, closed: Closed) -> set[Path]:
    """The paths that a rule denies changing, and that have been made since `closed` was found."""
    rules, root = gate.rules(), gate.workspace.root
    denied = [r for r in path_rules(rules) if r in rules.deny and not r.is_for("read")]
    if closed.access.read_only or not denied:
        return set()
    known = {*dict(closed.unchangeable), *closed.reasons}
    paths = map(real_path, paths_of(denied, find_closed_files(gate), root))
    new = (path for path in paths if known.isdisjoint((path, *path.parents)))
    return {path for path in new if os.path.exists(path) and holder(path, gate.sandbox.opened)}


def closed_files(
    gate: FileGate,
    command: str,
    *,
    read_only: bool,
    hide_secrets: bool,
    answered: Collection[str] = (),
) -> Closed:
    """What is closed, by the rules and the files as they are now.

    `answered` are the ask rules to which the user has said yes for this command.
    """
    sandbox, rules = gate.sandbox, gate.rules()
    found = find_closed_files(gate)
    if not found.complete and path_rules(rules):
        raise WorkspaceError(
            f"The workspace has more than {MAX_FOLDERS:,} folders, too many to find what the "
            "rules guard. Work in a smaller folder, or set `unconfined` to ask the user."
        )

    def with_all_names(paths: list[str] | list[Path]) -> set[Path]:
        real = set(map(real_path, paths))
        existing = {path for path in real if os.path.isfile(path) or os.path.isdir(path)}
        return existing.union(*map(sandbox.inventory.hard_links, existing))

    logs = [*map(Path, found.logs), *(log for log in sandbox.logs if is_log(log, known=True))]
    keys = [sandbox.options.keys] if sandbox.options.keys else []
    private = with_all_names([*logs, *map(outputs_of, logs), *keys])
    mentions = mentions_in(gate, command, may_write=False)

    def covered_by(some: Collection[Rule], *, reading: bool) -> set[Path]:
        some = [r for r in path_rules(rules) if r in some and r.is_for("read") is reading]
        named = (str(one.place.path) for one in mentions if one.rule in some)
        return with_all_names([*paths_of(some, found, gate.workspace.root), *named])

    unanswered = [rule for rule in rules.ask if str(rule) not in answered]
    denied, asked = covered_by(rules.deny, reading=True), covered_by(unanswered, reading=True)
    unchangeable: dict[Path, str] = {}
    for some, why in () if read_only else ((unanswered, _ASKED), (rules.deny, _UNCHANGEABLE)):
        paths = covered_by(some, reading=False)
        # A folder that is opened for writing would stay so inside one that is not.
        paths |= {folder for folder in (sandbox.opened if paths else ()) if holder(folder, paths)}
        writable = {path for path in paths if holder(path, sandbox.opened)}
        unchangeable |= dict.fromkeys(in_few_folders(writable), why)
    likely = [*likely_secrets(gate, found, read_only=read_only)] if hide_secrets else []
    settings = _settings_among(likely)
    others = with_all_names([path for path in likely if path not in settings])
    # A build needs these, so one that no copy can stand for stays open, with its token masked.
    replaceable = (real_path(path) for path in settings if _can_be_replaced(gate, path))
    copies = {path: tokenless_copy(path) for path in replaceable}
    secrets = with_all_names([path for path, text in copies.items() if text is not None])
    reasons = dict.fromkeys(secrets, _SECRET) | dict.fromkeys(copies.keys() & secrets, TOKENLESS)
    reasons |= dict.fromkeys(asked, _ASKED) | dict.fromkeys(others, _SECRET)
    reasons |= dict.fromkeys(denied, _DENIED)
    reasons |= dict.fromkeys(private, _PRIVATE)
    outermost = (path for path in reasons if reasons.keys().isdisjoint(path.parents))
    closed = tuple(sorted(path for path in outermost if not sandbox.hides(path)))
    root = gate.workspace.root
    removed = [] if read_only else removed_folders(command, root)
    if sandbox.closes_writable:
        refuse_partial_removal(gate, removed, unchangeable | {p: reasons[p] for p in closed})
    repositories = _guarded(tuple(found.repositories), root)
    if removed:
        repositories = tuple(top for top in repositories if not holder(top, removed))
    unused = frozenset() if read_only else _unused(repositories, root, command)
    reserves = sandbox.options.trusts_project or PROJECT_FILE in command
    guarded = () if read_only else tuple(sandbox.setup_controls_for(command).items())
    guarded += tuple((path, Filler.SOCKET) for path in sorted(unchangeable))
    shown = tuple((p, text) for p in closed if reasons[p] == TOKENLESS and (text := copies[p]))
    access = Access(read_only, closed, repositories, unused, reserves, guarded, shown)
    by_rule = [path for path in closed if path not in private]
    unseen = unseen_by_git(gate, found, by_rule, command)
    return Closed(
        access, {path: reasons[path] for path in closed}, unseen, (*unchangeable.items(),)
    )


@lru_cache(maxsize=1)
def _guarded(tops: tuple[str, ...], root: Path) -> tuple[Path, ...]:
    """The repositories to guard: all but the clones that a build made and has to clean up."""
    built = (top for top in tops if _IN_BUILD_OUTPUT.search(top.removeprefix(str(root))))
    clones = {top for top in built if root in Path(top).parents and Path(top, ".git").is_dir()}
    return tuple(Path(top) for top in tops if top not in clones)


def _unused(repositories: tuple[Path, ...], root: Path, command: str) -> frozenset[Path]:
    """The nested repositories, if there are many, where a command shows no sign of running git."""
    inside = with_slash(root)
    nested = [top for top in repositories if str(top).startswith(inside)]
    if len(nested) <= _MANY_REPOSITORIES or _GIT_IN_ANY_OF_THEM.match(command):
        return frozenset()
    named = (top for top in nested if top.name in command)
    named = (top for top in named if re.search(rf"(?<!\w){re.escape(top.name)}(?!\w)", command))
    return frozenset(nested).difference(named)


def likely_secrets(gate: FileGate, found: InventoryResult, *, read_only: bool) -> Iterator[Path]:
    """The likely secrets that no rule allows to be read.

    One whose text git holds anyway is open to a command that may write, as a checkout needs.
    """
    allowed = [rule for rule in gate.rules().allow if rule.is_for("read") and rule.names_secret]
    named = [gate.workspace.resolve(rule.pattern) for rule in allowed]
    # A link called `.env` may lead to a virtual environment.
    files = [path for path in map(Path, found.secrets) if os.path.isfile(path)]
    files = [path for path in files if not holds_only_certificates(path)]
    entries = {} if read_only else in_index(gate, found, files)
    waiting = [path for path in files if not entries.get(path, IndexEntry()).holds_text_of(path)]
    waiting += home_credentials()
    while waiting:
        path = waiting.pop()
        real = real_path(path)
        if allowed and gate.may_read(path).verdict is Verdict.ALLOW:
            continue
        if any(real in inner.parents for inner in named):
            waiting += path.glob("*")
        elif not gate.workspace.root.is_relative_to(real):
            yield path


def _settings_among(paths: list[Path]) -> set[Path]:
    """The package managers' settings. In a project, a link by such a name could lead anywhere."""
    own = tool_settings() if paths else ()
    return {p for p in paths if p in own or (p.name == ".npmrc" and not p.is_symlink())}


def _can_be_replaced(gate: FileGate, settings: Path) -> bool:
    named = settings.name == ".npmrc" or variables_naming(real_path(settings))
    return gate.sandbox.mounts or bool(named)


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


def in_index(gate: FileGate, found: InventoryResult, paths: list[Path]) -> dict[Path, IndexEntry]:
    """What the repositories that hold these paths have staged at or below them."""
    entries: dict[Path, IndexEntry] = {}
    tops = _paths(tuple(found.repositories))
    held: dict[Path | None, list[Path]] = {}
    for path in sorted(paths):
        held.setdefault(holder(path.parent, tops), []).append(path)
    for top, inside in held.items():
        if top and (repository := Repository.around(top)):
            with explained("read git's index"):
                entries |= staged(repository, inside, gate.sandbox.scratch / "covers")
    return entries


def unseen_by_git(
    gate: FileGate, found: InventoryResult, closed: list[Path], command: str
) -> frozenset[Path]:
    """The closed paths with changes that this command's git would otherwise act on."""
    if not (closed and _GIT_LOOKS_AT_FILES.search(command)):
        return frozenset()
    entries = in_index(gate, found, closed)
    changed = {
        holder(path, closed)
        for path, entry in entries.items()
        if not (entry.looks_like(path) or entry.holds_text_of(path))
    }
    if _GIT_TAKES_NEW_FILES.search(command):
        known = {holder(path, closed) for path in entries}
        ignores = Ignores.as_git("/", personal_ignore_file())
        changed.update(path for path in closed if path not in known and _would_add(path, ignores))
    return frozenset(path for path in changed if path and gate.workspace.contains(path))


def _would_add(path: Path, personal: Ignores) -> bool:
    folder, name = with_slash(path.parent), with_slash(path) if path.is_dir() else str(path)
    ignores = personal.inherited_by(folder)
    return ignores is not None and not ignores.entering(folder).match(name)


@lru_cache(maxsize=1)
def _paths(names: tuple[str, ...]) -> tuple[Path, ...]:
    return tuple(map(Path, names))
