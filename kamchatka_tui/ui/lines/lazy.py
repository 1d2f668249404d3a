"""Sequences of lines that do their work only for the lines that are read."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import overload

from textual.strip import Strip


class Lines(Sequence[Strip]):
    """A known number of lines, each made when it is read."""

    def __init__(self, length: int, make: Callable[[int], Strip]) -> None:
        self._length = length
        self._make = make

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Strip: ...
    @overload
    def __getitem__(self, index: slice) -> list[Strip]: ...
    def __getitem__(self, index: int | slice) -> Strip | list[Strip]:
        chosen = range(self._length)[index]
        return self._make(chosen) if isinstance(chosen, int) else [*map(self._make, chosen)]


class Parts(Sequence[Strip]):
    """Lines that come in parts, such as paragraphs, each laid out when it is read.

    A view walks the parts and never needs their total height. Iterating and `[:n]` are lazy too,
    but `len` and any other index lay out every part.
    """

    def __init__(self, size: int, part: Callable[[int], Sequence[Strip]]) -> None:
        self.size = size
        self.part = part

    @cached_property
    def _whole(self) -> Lines:
        parts = [*map(self.part, range(self.size))]
        starts = [0, *accumulate(map(len, parts))]

        def line(index: int) -> Strip:
            which, offset = _locate(starts, index)
            return parts[which][offset]

        return Lines(starts[-1], line)

    def __len__(self) -> int:
        return len(self._whole)

    def __bool__(self) -> bool:
        return any(map(self.part, range(self.size)))

    def __iter__(self) -> Iterator[Strip]:
        for index in range(self.size):
            yield from self.part(index)

    @overload
    def __getitem__(self, index: int) -> Strip: ...
    @overload
    def __getitem__(self, index: slice) -> list[Strip]: ...
    def __getitem__(self, index: int | slice) -> Strip | list[Strip]:
        if isinstance(index, slice) and index == slice(index.stop) and (index.stop or 0) > 0:
            return [*islice(self, index.stop)]
        return self._whole[index]


def as_parts(lines: Sequence[Strip]) -> Parts:
    """The same lines, as one part unless they already have several."""
    return lines if isinstance(lines, Parts) else Parts(1, lambda _: lines)


def chain(*sequences: Sequence[Strip]) -> Parts:
    """One sequence after another. Unlike `[*one, *other]`, it lays nothing out."""
    members = [*map(as_parts, sequences)]
    starts = [0, *accumulate(member.size for member in members)]

    def part(index: int) -> Sequence[Strip]:
        which, offset = _locate(starts, index)
        return members[which].part(offset)

    return Parts(starts[-1], part)


def map_lines(change: Callable[[Strip], Strip], lines: Sequence[Strip]) -> Sequence[Strip]:
    """The lines, each changed when it is read."""
    if isinstance(lines, Parts):
        return Parts(lines.size, lambda index: map_lines(change, lines.part(index)))
    return Lines(len(lines), lambda index: change(lines[index]))


def _locate(starts: Sequence[int], index: int) -> tuple[int, int]:
    which = bisect_right(starts, index) - 1
    return which, index - starts[which]
