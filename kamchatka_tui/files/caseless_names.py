"""Names on a disk that ignores case or the form of accents, as a Mac's does."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path


def comparable(name: str, *, ignores_case: bool) -> str:
    """The form in which two spellings of one name are equal."""
    if not name.isascii():
        name = unicodedata.normalize("NFD", name)
    return unicodedata.normalize("NFC", name.casefold() if ignores_case else name)


def stored_spelling(folder: Path, below: Path) -> Path:
    """The path `below` a folder, with each name that exists spelt as the disk lists it."""
    for name in below.parts:
        folder /= _listed_as(folder, name)
    return folder


def ignores_case(path: Path) -> bool:
    """Whether the disk takes another case of a path for the same one. The path need not exist."""
    if os.path.lexists(f"{path}/.git") and not os.path.lexists(f"{path}/.GIT"):
        return False  # Every command asks this of the project's top, which may be slow to list.
    for step in (path, *path.parents):
        if not os.path.lexists(step):
            continue
        # A folder is judged by what it holds, since another disk may be mounted on it.
        with suppress(OSError), os.scandir(step) as entries:
            if name := next((one.name for one in entries if _has_case(one.name)), None):
                other = name.swapcase()
                return os.path.lexists(step / other) and other not in _names(step)
    return False


def _has_case(name: str) -> bool:
    return name.isascii() and name != name.swapcase()


def _names(folder: Path) -> list[str]:
    return os.listdir(folder)  # noqa: PTH208 (A path for each entry takes several times as long.)


def _listed_as(folder: Path, name: str) -> str:
    # Most disks tell the cases apart, and one look-up shows that without a listing.
    if name.isascii() and not (_has_case(name) and os.path.lexists(f"{folder}/{name.swapcase()}")):
        return name
    with suppress(OSError):
        if os.path.lexists(folder / name) and name not in (listed := _names(folder)):
            wanted = comparable(name, ignores_case=True)
            return next((n for n in listed if comparable(n, ignores_case=True) == wanted), name)
    return name
