"""A disk that keeps a name's spelling but ignores its case and accents' form, as a Mac's does.

Run as a program, this serves one folder at another through FUSE.
"""

import os
import subprocess
import sys
import time
import unicodedata
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def caseless_folder(parent):
    """An empty folder on such a disk. Where there is none to be had, the test is skipped."""
    import pytest  # The program would take far longer to start with it.

    folder, stored = parent.resolve() / "caseless", parent.resolve() / "stored"
    folder.mkdir()
    if folder.with_name("CASELESS").exists():
        yield folder
        return
    stored.mkdir()
    with subprocess.Popen([sys.executable, __file__, stored, folder]) as server:
        try:
            while not folder.is_mount():
                if server.poll() is not None:
                    pytest.skip("No disk here ignores case, and FUSE cannot be used.")
                time.sleep(0.01)
            yield folder
        finally:
            server.terminate()


def _folded(name):
    return unicodedata.normalize("NFD", name).casefold()


def _serve(stored, mount_point):  # noqa: C901 - one flat method for each operation
    import mfusepy

    def real(path):
        found = Path(stored)
        for name in Path(path).parts[1:]:
            with suppress(OSError):
                name = {_folded(e.name): e.name for e in found.iterdir()}.get(_folded(name), name)  # noqa: PLW2901
            found /= name
        return found

    class Disk(mfusepy.Operations):
        use_ns = True

        def getattr(self, path, fh=None):
            info = real(path).lstat()
            plain = ("st_mode", "st_ino", "st_nlink", "st_size", "st_uid", "st_gid")
            times = {key: getattr(info, f"{key}_ns") for key in ("st_mtime", "st_ctime")}
            return {key: getattr(info, key) for key in plain} | times

        def readdir(self, path, fh):
            return [(e.name, self.getattr(f"{path}/{e.name}"), 0) for e in real(path).iterdir()]

        def rename(self, old, new):
            source = real(old)
            source.rename(source.with_name(Path(new).name) if real(new) == source else real(new))
            return 0

        def create(self, path, mode, flags=None):
            return os.open(real(path), os.O_RDWR | os.O_CREAT, mode)

        def open(self, path, flags):
            return os.open(real(path), flags)

        def read(self, path, size, offset, fh):
            return os.pread(fh, size, offset)

        def write(self, path, data, offset, fh):
            return os.pwrite(fh, data, offset)

        def release(self, path, fh):
            return os.close(fh) or 0

        def truncate(self, path, length, fh=None):
            return os.truncate(real(path), length) or 0

        def mkdir(self, path, mode):
            return real(path).mkdir(mode) or 0

        def rmdir(self, path):
            return real(path).rmdir() or 0

        def unlink(self, path):
            return real(path).unlink() or 0

        def chmod(self, path, mode):
            return real(path).chmod(mode) or 0

        def utimens(self, path, times=None):
            return os.utime(real(path)) or 0

    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    with suppress(RuntimeError):  # It raises this when it is ended, too.
        mfusepy.FUSE(Disk(), mount_point, foreground=True, nothreads=True, use_ino=True, **uncached)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
