"""A stacked bar as a column of cells, in colours or in patterns."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.color import Color

from kamchatka_tui.ui.colours import Palette
from kamchatka_tui.ui.item_styles import kind_style
from kamchatka_tui.views.timeline.payload import KINDS

EIGHTHS = " ▁▂▃▄▅▆▇█"
EMPTY = Segment(" ")

_PATTERNS = "░=#▒█"
_GRAIN = 8
_FADING = 0.3


class Inks(NamedTuple):
    """A colour for each kind, or with `patterns` a character for each."""

    colours: tuple[Color, ...]
    patterns: bool

    @classmethod
    def of(cls, palette: Palette, *, patterns: bool) -> "Inks":
        styles = (kind_style(kind, palette) for kind in KINDS)
        return cls(tuple(Color.from_rich_color(style.color) for style in styles), patterns)

    def faded(self, background: Color) -> "Inks":
        """For the bars that the cursor is not on."""
        return self._replace(colours=tuple(c.blend(background, _FADING) for c in self.colours))

    def swatch(self, kind: int) -> Segment:
        """A whole cell of the kind at this place in `KINDS`."""
        return Segment(_PATTERNS[kind] if self.patterns else "█", _style(self.colours[kind]))

    def bar(self, sizes: Sequence[int], peak: int, rows: int) -> list[Segment]:
        """The cells of a bar, from the bottom to its top. One of `peak` tokens fills the rows."""
        kinds: tuple[int, ...] = ()
        for kind, top in enumerate(accumulate(sizes)):
            kinds += (kind,) * (round(top / peak * rows * _GRAIN) - len(kinds))
        kinds = kinds or (sizes.index(max(sizes)),)
        return [_cell(self, kinds[at : at + _GRAIN]) for at in range(0, len(kinds), _GRAIN)]


@cache
def _cell(inks: Inks, kinds: tuple[int, ...]) -> Segment:
    """A cell has two colours, and the one at the top of a bar needs one for the background."""
    main, lower = max(kinds, key=kinds.count), kinds.count(kinds[0])
    if len(kinds) < _GRAIN and inks.swatch(main).text == EIGHTHS[-1]:
        return Segment(EIGHTHS[len(kinds)], _style(inks.colours[main]))
    if inks.patterns or lower == _GRAIN:
        return inks.swatch(main)
    upper = max(kinds[lower:], key=kinds.count)
    return Segment(EIGHTHS[lower], _style(inks.colours[kinds[0]], inks.colours[upper]))


@cache
def _style(ink: Color, paper: Color | None = None) -> Style:
    return Style(color=ink.rich_color, bgcolor=paper.rich_color if paper else None)
