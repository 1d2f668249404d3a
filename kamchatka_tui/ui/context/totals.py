"""The panel's figures that need the whole context, and so are worked out in a worker thread."""

from collections import Counter
from typing import NamedTuple

from kamchatka_tui.context.budget import Budget
from kamchatka_tui.context.context import Context
from kamchatka_tui.context.items import Kind, State
from kamchatka_tui.context.messages import Request
from kamchatka_tui.context.request import build_request
from kamchatka_tui.session.meter import Meter
from kamchatka_tui.views.fates import Fates
from kamchatka_tui.views.outline_rows import title_of

_LARGE_SHARE = 0.1


class Totals(NamedTuple):
    """The next request, its size, and how many items the model does not see, by cause."""

    request: Request
    budget: Budget
    unseen: Counter[str]
    largest: list[tuple[str, int]]
    newest: int
    """The last item that these figures know of."""

    @classmethod
    def of(cls, context: Context, meter: Meter) -> "Totals":
        request = build_request(context, meter.target)
        fates = Fates(context)
        unseen: Counter[str] = Counter()
        for item in context:
            if fate := fates.of(item):
                unseen[fates.cause(fate)] += 1
            elif item.state is State.ELIDED:
                unseen["elided"] += 1
        budget = meter.measure(context, request)
        return cls(request, budget, unseen, _largest(context, budget), context.next_id - 1)

    def not_seen(self, cells: int) -> str:
        """The counts in a few words, the largest first. None is cut in half."""
        parts = [f"{count:,} {cause}" for cause, count in self.unseen.most_common()]
        if not parts:
            return ""
        whole = f"not seen: {' · '.join(parts)}"
        shorter = (
            f"not seen {', '.join(parts[:most])}{end}"
            for most in range(len(parts), 0, -1)
            for end in (", …" if parts[most:] else "", "")
        )
        return next((line for line in (whole, *shorter) if len(line) <= cells), parts[0])


def _largest(context: Context, budget: Budget) -> list[tuple[str, int]]:
    """The results and files that each take a large share of the request, by name."""
    sizes: Counter[str] = Counter()
    for number, tokens in budget.rows.items():
        item = context[number]
        if tokens >= budget.counted * _LARGE_SHARE and (item.kind is Kind.RESULT or item.path):
            lead, name, _ = title_of(context, item)
            sizes[name if item.path else f"{lead} {name}"] += tokens
    return sizes.most_common()
