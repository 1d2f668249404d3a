"""Regular expressions that cost nothing until they are used."""

import re
from typing import AnyStr, Generic, cast


def lazy_pattern(source: AnyStr, flags: int = re.NOFLAG) -> re.Pattern[AnyStr]:
    """Like `re.compile`, for a constant in a module that the launch imports.

    The result has a pattern's methods, but cannot be passed to the functions of `re`.
    """
    return cast("re.Pattern[AnyStr]", _LazyPattern(source, flags))


class _LazyPattern(Generic[AnyStr]):
    def __init__(self, source: AnyStr, flags: int) -> None:
        self._source: AnyStr = source
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        found = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, found)
        return found
