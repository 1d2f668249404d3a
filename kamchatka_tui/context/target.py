"""What the request function must know about the endpoint that a request is for."""

from dataclasses import dataclass

from kamchatka_tui.context.content import JsonObject


@dataclass(frozen=True, slots=True, eq=False)
class Target:
    """An endpoint's rules for a history. Compared by identity, since it keys caches."""

    issuer: str = ""
    """Names whoever signs this endpoint's reasoning. Seals and call ids go back only to it."""
    replays_seals: bool = True
    """False to withhold all signed reasoning, as probes do."""
    binds_prefix: bool = False
    """A seal is good only while everything before its turn is unchanged."""
    replays_reasoning: bool = False
    """Readable reasoning that has no seal is sent back too."""
    required_reasoning: str | None = None
    """Every turn must carry reasoning, and this text stands in where it has none."""
    stand_in_seal: JsonObject | None = None
    """A turn's first call must be sealed, and this stands in where it is not."""
    images: bool = True
    """Whether the model reads pictures at all."""
    images_in_results: bool = False
    """Whether a tool result may hold a picture. If not, it follows in a user message."""
    user_after_result: bool = True
    """Whether a user message may come straight after a tool result."""
