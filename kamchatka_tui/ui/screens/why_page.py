"""What `/why` has found so far, laid out for reading."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import groupby, zip_longest

from textual.strip import Strip

from kamchatka_tui.agent.why import report
from kamchatka_tui.agent.why.experiment import Experiment, Trial
from kamchatka_tui.commands.frontend import Passage
from kamchatka_tui.context.items import Item
from kamchatka_tui.context.lines import item_lines
from kamchatka_tui.context.phrases import seeking
from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.lines.document import Section
from kamchatka_tui.ui.lines.text import BLANK, filled, prefixed, row, wrap, wrap_spans
from kamchatka_tui.ui.screens.passages import headed, section

_LINES_AROUND = 2
_LINES_OF_A_PREVIEW = 4
_LONGEST_LINE = 600
_RULE = " │ "


def cause_section(experiment: Experiment, item: Item, remarks: Sequence[str]) -> Section:
    """The guilty lines among their neighbours, or the item's first lines until they are known."""
    lines, guilty = item_lines(item), experiment.guilty_lines.get(item.id, frozenset())
    source = "\n".join(lines[number - 1] for number in sorted(guilty)) or item.text
    for number in (number for number in guilty if len(lines[number - 1]) > _LONGEST_LINE):
        lines[number - 1] = experiment.claim.excerpt(lines[number - 1], _LONGEST_LINE)
    first = item.entry.read.first if item.entry.read and not item.entry.payload else 1

    def body(width: int, palette: Palette) -> Sequence[Strip]:
        said = wrap("\n".join(remarks), width, palette.muted) if remarks else []
        return [*_in_place(lines, guilty, first, width, palette), *said]

    return headed(experiment.plan.name_of(item.id, 68), body, source)


def comparison(experiment: Experiment, headings: tuple[str, str], run: Trial) -> Section:
    """The turn beside another answer, with the phrase lit in both."""
    before, phrase = report.answer_of(experiment.claim.turn), experiment.claim.phrase
    columns = [*zip(headings, (before, run.answer or "(nothing)"), strict=True)]
    source = "\n\n".join(f"{heading}\n{text}" for heading, text in columns)
    return headed("", partial(_side_by_side, columns, phrase), source)


def run_sections(experiment: Experiment) -> Iterator[Section]:
    """Each answer. Runs in a row that came out the same are shown once."""
    place = 1
    for run, alike in groupby(experiment.runs):
        last = place + len([*alike]) - 1
        runs = f"run {place}" if last == place else f"runs {place}-{last}"
        yield section(Passage(run.answer, f"{runs} · {report.outcome(experiment, run)}"))
        place = last + 1


def _in_place(
    lines: Sequence[str], guilty: Collection[int], first: int, width: int, palette: Palette
) -> Iterator[Strip]:
    around = {n + step for n in guilty for step in range(-_LINES_AROUND, _LINES_AROUND + 1)}
    shown = sorted(n for n in around or range(_LINES_OF_A_PREVIEW + 1) if 1 <= n <= len(lines))
    digits = len(str(first + len(lines) - 1))
    room = width - digits - 4
    for previous, number in zip([shown[0] - 1, *shown], shown, strict=False):
        if number > previous + 1:
            yield filled(
                row([(f"  {'⋮':>{digits}}", palette.faint)], width), width, palette.code_background
            )
        text, label = lines[number - 1], f"{first + number - 1:>{digits}}  "
        if number in guilty:
            for at, strip in enumerate(wrap(text, room, palette.text + BOLD)):
                gutter = f"▶ {label}" if at == 0 else " " * (digits + 4)
                yield filled(prefixed(strip, gutter, palette.warning), width, palette.marked)
        else:
            strip = prefixed(row([(text, palette.muted)], room), f"  {label}", palette.faint)
            yield filled(strip, width, palette.code_background)


def _side_by_side(
    columns: Sequence[tuple[str, str]], phrase: str, width: int, palette: Palette
) -> Sequence[Strip]:
    half = (width - len(_RULE)) // 2

    def column(heading: str, text: str) -> list[Strip]:
        pieces = enumerate(seeking(phrase).split(text))
        spans = [(piece, palette.removed if at % 2 else palette.text) for at, piece in pieces]
        return [row([(heading, palette.accent + BOLD)], half), *wrap_spans(spans, half)]

    rule = row([(_RULE, palette.faint)], len(_RULE))
    pairs = zip_longest(*(column(*one) for one in columns), fillvalue=BLANK)
    return [Strip.join([left.adjust_cell_length(half), rule, right]) for left, right in pairs]
