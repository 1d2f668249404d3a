"""The next request and its size, and what the session has spent so far."""

from dataclasses import dataclass

from kamchatka_tui.context.budget import Budget, Calibration, measure
from kamchatka_tui.context.context import Context
from kamchatka_tui.context.events import (
    ChildSpent,
    Event,
    ModelChanged,
    Probed,
    Replied,
    Requested,
    Usage,
)
from kamchatka_tui.context.messages import Request, RequestTarget
from kamchatka_tui.context.phrases import money
from kamchatka_tui.context.request import build_request
from kamchatka_tui.context.tokens import TokenCounter, estimating_counter


@dataclass(frozen=True, slots=True)
class Spending:
    """Tokens and money used. `unpriced` counts the requests whose cost is not known."""

    requests: int = 0
    input: int = 0
    output: int = 0
    cached: int = 0
    cost: float = 0.0
    unpriced: int = 0

    @property
    def cost_in_words(self) -> str:
        return f"at least {money(self.cost)}" if self.unpriced else money(self.cost)

    def plus(self, usage: Usage | None, cost: float | None) -> "Spending":
        """This and one more request."""
        usage = usage or Usage(input=0, output=0)
        return Spending(
            self.requests + 1,
            self.input + usage.input,
            self.output + usage.output,
            self.cached + (usage.cached or 0),
            self.cost + (cost or 0),
            self.unpriced + (cost is None),
        )


class Meter:
    """Makes and measures the request, again only when something that it rests on has changed."""

    def __init__(self) -> None:
        self.target = RequestTarget()
        self.counter = estimating_counter()
        self.model: str | None = None
        self.window: int | None = None
        self.calibration: Calibration | None = None
        self.last_usage: Usage | None = None
        self.truncated = False
        """Whether the server cut the last request that it counted."""
        self.requests = 0
        self.spent = Spending()
        self._request: tuple[object, Request] | None = None
        self._budget: tuple[object, Budget] | None = None

    def observe(self, event: Event) -> None:
        match event:
            case ModelChanged():
                if event.model != self.model:
                    self.calibration = self.last_usage = None
                self.model, self.window = event.model, event.window
            case Requested():
                self.requests = event.number
            case Replied() | Probed() | ChildSpent():
                self.spent = self.spent.plus(event.usage, event.cost)
                if isinstance(event, Replied) and event.usage and event.usage.input:
                    self.truncated = bool(event.truncated)
                    reported = Calibration(event.usage.input, event.counted)
                    self.calibration = None if self.truncated else reported
                    self.last_usage = event.usage

    def request(self, context: Context) -> Request:
        """What goes to the model next."""
        key = (context, context.revision, self.target)
        if self._request is None or self._request[0] != key:
            self._request = (key, build_request(context, self.target))
        return self._request[1]

    def budget(self, context: Context) -> Budget:
        """How the next request spends the window."""
        request = self.request(context)
        key = (request, self.counter, self.window, self.calibration)
        if self._budget is None or self._budget[0] != key:
            self._budget = (key, self.measure(context, request))
        return self._budget[1]

    def measure(self, context: Context, request: Request) -> Budget:
        """How any request would spend the window."""
        return measure(context, request, self.counter, self.window, self.calibration)

    def set_target(self, target: RequestTarget) -> None:
        """Make requests for another endpoint from now on."""
        self.target = target

    def calibrate(self, context: Context, reported: int) -> None:
        """Use the provider's count for the size of the next request."""
        self.calibration = Calibration(reported, self.budget(context).counted)

    def recount(self, context: Context, counter: TokenCounter) -> None:
        """Count another way from now on. The calibration moves with it, so the total stays."""
        before = self.budget(context).counted if self.calibration else 0
        self.counter = counter
        if self.calibration and before:
            counted = round(self.calibration.counted * self.budget(context).counted / before)
            self.calibration = self.calibration._replace(counted=counted)
