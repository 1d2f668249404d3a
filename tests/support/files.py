"""Making files, and seeing all that there is to see of them."""

import os
import stat
import subprocess
from io import BytesIO

from PIL import Image

from kamchatka_tui.store.log import read_log


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data if isinstance(data, bytes) else data.encode())


def sh(folder, command):
    return subprocess.check_output(["sh", "-ec", command], cwd=folder)


def snapshot(root):
    """The mode and the contents of everything in a folder, but for git's own data."""
    found = {}
    for path in root.rglob("*"):
        if ".git" not in path.relative_to(root).parts:
            mode = path.lstat().st_mode
            data = os.fsencode(path.readlink()) if stat.S_ISLNK(mode) else None
            found[str(path.relative_to(root))] = (
                mode,
                path.read_bytes() if stat.S_ISREG(mode) else data,
            )
    return found


def described(checkpoints, a, b):
    """Each change between two checkpoints, in words."""
    return {
        path: f"{kind}, {reason}" if reason else f"{kind}"
        for path, kind, reason in checkpoints.changes(a, b)
    }


def restore(checkpoints, targets, *, since=None, force=False):
    """Restore as a rewind does. Without `force`, what the preview would keep is left out."""
    preview = checkpoints.preview(targets, since=since)
    kept = {} if force else {file.path: file for file in preview if file.action == "kept"}
    rest = {path: target for path, target in targets.items() if path not in kept}
    return sorted([*checkpoints.restore(rest, checkpoints.take()), *kept.values()])


def go_back(checkpoints, target, **options):
    """Restore all that is within reach, and say what became of each path."""
    paths = checkpoints.changed(target, checkpoints.take())
    restored = restore(checkpoints, dict.fromkeys(paths, target), **options)
    return {path: f"{action}: {why}" if why else f"{action}" for path, action, why in restored}


def picture(size=(8, 8), kind="PNG", **options):
    """The bytes of a picture file."""
    file = BytesIO()
    Image.linear_gradient("L").resize(size).save(file, kind, **options)
    return file.getvalue()


def read_events(log):
    return read_log(log).events
