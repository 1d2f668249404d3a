"""What the user is pointing at. All three panes show it."""

from collections.abc import Callable, Iterable

from kamchatka_tui.context.echoes import Echoes


class Marks:
    """The item under the cursor, the marked items, and what the last edit left behind."""

    def __init__(self) -> None:
        self.current: int | None = None
        self.marked: frozenset[int] = frozenset()
        self.news = ""
        self.echoes = Echoes()
        self.listeners: list[Callable[[], None]] = []

    def point_at(self, number: int | None) -> None:
        """Make an item the current one."""
        if number != self.current:
            self.current, self.news = number, ""
            self._tell()

    def mark(self, ids: Iterable[int]) -> None:
        """Mark these items and no others."""
        if (marked := frozenset(ids)) != self.marked:
            self.marked, self.news = marked, "" if marked else self.news
            self._tell()

    def report(self, news: str, echoes: Echoes) -> None:
        """Keep what an edit did, until the user turns to something else."""
        self.news, self.echoes = news, echoes
        self._tell()

    def clear(self) -> None:
        """Point at nothing."""
        self.current, self.marked, self.news, self.echoes = None, frozenset(), "", Echoes()
        self._tell()

    def _tell(self) -> None:
        for listener in self.listeners:
            listener()
