"""A command's view of the files, as options for bubblewrap."""

import os
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path

from kamchatka_tui.workspace.confinement import Policy, holder
from kamchatka_tui.workspace.files import descent

# /run is emptied for its sockets, such as Docker's and D-Bus's. Programs need these parts of it.
_KEPT_IN_RUN = tuple(
    Path("/run", name)
    for name in ("current-system", "opengl-driver", "systemd/resolve/resolv.conf")
)
_REPLACED = {Path("/dev"): "--dev", Path("/proc"): "--proc", Path("/run"): "--tmpfs"}
_ROOT, _TMP = Path("/"), Path("/tmp")


def mount_options(
    policy: Policy,
    *,
    shown: Collection[Path],
    stores: Collection[Path],
    guarded: Collection[Path],
    covers: Mapping[Path, Path],
) -> list[str]:
    """The options, outer folders first.

    `shown` is readable even under /tmp, and `guarded` is read-only but for the `stores` in it.
    """
    kept = (policy.scratch, Path(os.path.realpath("/etc/resolv.conf")), *_KEPT_IN_RUN)
    places = {*policy.writable, *policy.opened, *policy.hidden, *kept, *shown, *stores}
    existing = frozenset(filter(os.path.exists, places))
    for path in policy.hidden:
        if path not in existing and path in _hidden(policy, existing):
            path.parent.mkdir(parents=True, exist_ok=True)
    groups = map(frozenset, (kept, shown, stores, guarded))
    return list(_options(policy, existing, tuple(covers.items()), *groups))


def _hidden(policy: Policy, existing: frozenset[Path]) -> list[Path]:
    writable = [path for path in policy.writable if path in existing]
    # A hidden folder that does not exist yet is covered only where a command could make it.
    hidden = [path for path in policy.hidden if path in existing or holder(path, writable)]
    return [path for path in hidden if holder(path.parent, hidden + writable) not in hidden]


@lru_cache(maxsize=4)
def _options(
    policy: Policy,
    existing: frozenset[Path],
    covers: tuple[tuple[Path, Path], ...],
    kept: frozenset[Path],
    shown: frozenset[Path],
    stores: frozenset[Path],
    guarded: frozenset[Path],
) -> list[str]:
    """This looks at no file, so its result serves every command that finds the same ones."""
    writable = [path for path in policy.writable if path in existing]
    hidden = _hidden(policy, existing)
    mounts = {path: [option, str(path)] for path, option in _REPLACED.items()}
    mounts[_TMP] = ["--bind", str(policy.temporary), str(_TMP)]
    replaced = [*mounts, *hidden]
    readable = [
        *(path for path in shown if _TMP in path.parents and not holder(path, writable + hidden)),
        *(path for path in (*policy.opened, *kept) if path not in writable),
    ]
    reopened = [store for store in stores if holder(store.parent, guarded)]
    for option, paths in (("--ro-bind", readable), ("--bind", writable + reopened)):
        mounts |= {path: [option, str(path), str(path)] for path in paths if path in existing}
    in_view = [path for path in mounts if path not in replaced or path in policy.opened]

    def is_in_view(path: Path) -> bool:
        return holder(path, replaced + in_view) in (None, *in_view)

    sources = {path: path for path in guarded} | dict(covers)
    sources = {path: source for path, source in sources.items() if is_in_view(path)}
    mounts |= {path: ["--ro-bind", str(source), str(path)] for path, source in sources.items()}
    mounts |= {path: ["--tmpfs", str(path)] for path in hidden}

    closed = set(policy.access.closed)
    order = sorted(path for path in mounts if closed.isdisjoint(path.parents))
    return [
        *("--ro-bind", str(_ROOT), str(_ROOT)),
        *_pins([*sources, *hidden], writable),
        *(word for path in order for word in mounts[path]),
        *(word for path in hidden if path in order for word in ("--remount-ro", str(path))),
    ]


def _pins(protected: list[Path], writable: list[Path]) -> list[str]:
    """Keep the folders on the way to these paths from being moved, by mounting on them.

    Later mounts hide these, so a file can still be renamed from one such folder to another.
    Each is empty, since bubblewrap reads the table of mounts for a bind. So inner ones come first.
    """
    pinned: set[Path] = set()
    for parent in {path.parent for path in protected}:
        if tops := [folder for folder in writable if holder(parent, [folder])]:
            pinned.update(descent(min(tops), parent)[1:])
    return [word for path in sorted(pinned, reverse=True) for word in ("--tmpfs", str(path))]
