"""What a server's refusal means, whether to try again, and how to tell the user."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from kamchatka_tui.context.phrases import long_wait
from kamchatka_tui.context.surrogates import scrub
from kamchatka_tui.errors import (
    BadRequestError,
    BodySizeError,
    KeyRefusedError,
    ProviderError,
    SignatureError,
    WindowError,
)
from kamchatka_tui.providers.endpoints import Endpoint
from kamchatka_tui.providers.json_access import at, count_at, list_at, parse, text_at
from kamchatka_tui.providers.keys import fixed_key

_OVERFLOW = re.compile(
    r"context[_ ](length|window)[_ ]exceed|exceed(s|ed)? (the )?(available |max )?context"
    r"|(prompt|input) (is )?too long|input token count.{0,40}exceeds the maximum"
    r"|maximum (context|prompt|allowed input) length|(greater|longer) than the.{0,9} context length"
    r"|reduce the length of the messages|exceeded model token limit|range of input length"
    r"|prompt exceeds max length|prompt token count of \d+ exceeds",
    re.IGNORECASE,
)
_SIZE = re.compile(
    r"(?:n_prompt_tokens\W+|too long: |context limit: |token count (?:\(|of )|n_keep: "
    r"|resulted in |you requested (?:about )?|requested: |request (?:has|contains) |The input \("
    r"|Input length \(?|[Pp]rompt contains (?:at least )?)([1-9]\d{0,11})\b(?! output)"
)
_WINDOW = re.compile(
    r"(?:n_ctx\W+|(?:context|prompt|input) length (?:is |of |\(|should be \[1, )"
    r"|(?:configured|the) limit of |token limit: |tokens allowed \(?|\d(?: tokens)? > "
    r"|model with )([1-9]\d{0,11})"
)
MAX_WAIT_SECONDS = 120
_MAX_QUOTED = 600
_MAX_EXPLAINED = 4000

# A refusal of what was asked, as opposed to how. It is never sent again in another form.
_POLICY = re.compile(
    r"(content|cyber|bio|usage|management|filtering)[_ ]polic|policy_violation|content_filter"
    r"|invalid_prompt|data_inspection_failed|safety system|moderation|\bflagged\b",
    re.IGNORECASE,
)
# What no wait cures and no edit causes, whatever its status, and what to do about it.
_ACCOUNT = {
    r"subscription_sharing_usage_limit": "Manage usage at https://chatgpt.com/settings/usage",
    r"subscription_sharing_workplace\w+limit": "Only your workspace's admin can raise that limit.",
    r"subscription_sharing_user_not_eligible": "This ChatGPT account's plan cannot be used here.",
    r"anthropic-workspace-id": (
        "Name the workspace under [providers.{name}] in config.toml: "
        'headers = {{ anthropic-workspace-id = "ID" }}.'
    ),
    r"Request too large.{0,200}per min": (
        "That is your account's limit for a whole minute, so waiting does not help. /compact, "
        "keep requests under it with /window TOKENS, or raise the limit."
    ),
    r"insufficient_quota|enforced_spend_limit_reached|credit balance|can only afford"
    r"|limit: 0\b|PerDay": (
        "Waiting a little does not help. Check your plan and billing, or choose another /model."
    ),
}
_BAD_KEY = re.compile(r"API.key.(not.valid|invalid|expired)", re.IGNORECASE)  # A 400, from Google.
_SIGNATURE = re.compile(
    r"(thinking|thought).{0,40}signature|signature.{0,40}thinking|thinking.{0,80}cannot be modified"
    r"|encrypted.content|without its required|Item with id .rs_",
    re.IGNORECASE,
)
# Faults of the request that come with some other status, such as 500.
_BAD_REQUEST = re.compile(
    r"Jinja|Failed to parse|not supported|image input|[Ff]ailed to (load|process|decode) image"
    r"|schema conversion"
)
_MALFORMED = re.compile(r"tool_use_failed|output_parse_failed|MALFORMED_|UNEXPECTED_TOOL_CALL")
_TRANSIENT = re.compile(
    r"overloaded|rate.limit|server_error|api_error|timeout|subscription_sharing_\w+_unavailable",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_SECONDS = re.compile(r"\d+(\.\d+)?")


def overflow_in(body: str, said: str) -> WindowError | None:
    """The error, with any sizes, if a body tells of an overflow. `said` quotes it for the user."""
    if not _OVERFLOW.search(body):
        return None
    text = body.replace("\\u003e", ">")
    size, window = (int(m[1]) if (m := p.search(text)) else None for p in (_SIZE, _WINDOW))
    advice = "Drop or elide some items, or /compact."
    if size and window and size > window:
        advice = f"At least {size - window:,} tokens have to go. {advice}"
    return WindowError(f"The request is too large. {said} {advice}", size=size, window=window)


class PolicyError(ProviderError):
    """The vendor will not do what was asked, so it is never asked again in another form."""


class TransientError(ProviderError):
    """A failure that may be gone on the next attempt. `wait` is how long the server asks for."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class BrokenStreamError(TransientError):
    """The connection ended before the reply did."""


class MalformedReplyError(TransientError):
    """The server could not parse what the model wrote, and passed on only part of it."""


class Explainer:
    """Turns what one endpoint said into an error that holds none of its secrets."""

    def __init__(self, endpoint: Endpoint, key: str | None, key_advice: str = "") -> None:
        self._endpoint = endpoint
        self._key_advice = key_advice or fixed_key(endpoint, key).advice
        self._secrets = [*(key or "").split()[-1:], *endpoint.header_secrets]

    def quote(self, text: str, most: int = _MAX_QUOTED) -> str:
        """A server's words on one short line, without the key if they echo it."""
        for secret in self._secrets:
            # A stand-in key such as "x" must not be found inside every word.
            edge = r"\b" if len(secret) < 8 and secret.isalnum() else ""
            text = re.sub(edge + re.escape(secret).replace("/", r"\\?/") + edge, "[key]", text)
        line = " ".join(scrub(text).split())
        return line if len(line) <= most else f"{line[:most]}…"

    def refusal(
        self, body: str, status: int | None = None, headers: Mapping[str, str] | None = None
    ) -> ProviderError:
        """The error that a body describes. It has no status if it came with a success."""
        payload, headers = parse(body), headers or {}
        code = count_at(payload, "error", "code") or 0
        status = status or (code if 400 <= code < 600 else None)
        error, message = at(payload, "error"), _message_in(payload) or body
        what = f"answered {status}" if status else "failed"
        quoted = self.quote(message).rstrip(".") or "no reason given"
        said = f"{self._endpoint.host} {what}: {quoted}."
        words = f"{text_at(error, 'param')} {message}".strip()
        if _POLICY.search(f"{text_at(error, 'code')} {words}") and status != 429:
            why = self.quote(text_at(error, "misalignment", "detailed_explanation"), _MAX_EXPLAINED)
            category = self.quote(_category_of(error))
            told = (said, why, category and f"Category: {category}.")
            return PolicyError(" ".join(filter(None, told)))
        for pattern, advice in _ACCOUNT.items():
            if re.search(pattern, body):
                return ProviderError(f"{said} {advice.format(name=self._endpoint.name)}")
        if _BAD_KEY.search(words) or (status == 401 and "Missing scopes" not in words):
            return KeyRefusedError(said, self._key_advice)
        if status not in (401, 403, 429) and (fault := _fault_in(body, status, said, words)):
            return fault
        wait = _wait_asked(headers, body)
        if not _is_transient(status, headers, body, wait):
            return ProviderError(f"{said} {self._advice(status)}".rstrip())
        if wait is not None and wait > MAX_WAIT_SECONDS:
            return ProviderError(f"{said} Try again in {long_wait(wait)}, as it asks.")
        return TransientError(said, wait)

    def failure(self, error: object) -> ProviderError:
        """The error for a failure that was told inside a stream."""
        return self.refusal(json.dumps({"error": error}))

    def not_a_stream(self, body: str) -> ProviderError:
        """The error for a success whose body holds no events."""
        if at(parse(body), "error"):
            return self.refusal(body)
        return ProviderError(
            f"{self._endpoint.host} did not answer with a stream of events. "
            f"{self._check_address()} It sent: {self.quote(body)}"
        )

    def _advice(self, status: int | None) -> str:
        if status in (401, 403):
            return self._key_advice
        if status in (404, 405):
            return f"Check the model's name. {self._check_address()}"
        if status and 300 <= status < 400:
            return f"Redirects are not followed, to keep the key here. {self._check_address()}"
        return ""

    def _check_address(self) -> str:
        return f"Check that {self._endpoint.base_url} serves the {self._endpoint.api} API."


def _message_in(payload: object) -> str:
    error = at(payload, "error") or at(payload, 0, "error") or payload
    if isinstance(error, str):
        return error
    # OpenRouter's own message says little. The upstream vendor's is in `raw`.
    return f"{text_at(error, 'message')} {text_at(error, 'metadata', 'raw')}".strip()


def _category_of(error: object) -> str:
    reasons = map(text_at, list_at(error, "metadata", "reasons"))
    kind = text_at(error, "misalignment", "error_type")
    return ", ".join(reasons) or kind or text_at(error, "code")


def _fault_in(body: str, status: int | None, said: str, words: str) -> ProviderError | None:
    """The error, if the body blames the request or the model's reply."""
    if _MALFORMED.search(body):
        return MalformedReplyError(said)
    if overflow := overflow_in(body, said):
        return overflow
    if status in (None, 400, 404) and _SIGNATURE.search(body):
        return SignatureError(said, words)
    if status == 413:
        return BodySizeError(f"The request is too large. {said}", words)
    # Google calls an unknown model "not supported".
    if status == 404 and "image input" not in words:
        return None
    if status in (400, 415, 422) or _BAD_REQUEST.search(body):
        return BadRequestError(said, words)
    return None


def _is_transient(
    status: int | None, headers: Mapping[str, str], body: str, wait: float | None
) -> bool:
    if (told := headers.get("x-should-retry")) in ("true", "false"):
        return told == "true"
    if status is None:
        return bool(_TRANSIENT.search(body))
    return status in (408, 409, 429) or status >= 500 or (status == 402 and wait is not None)


def _wait_asked(headers: Mapping[str, str], body: str) -> float | None:
    if _SECONDS.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if _SECONDS.fullmatch(after := headers.get("retry-after", "")):
        return float(after)
    if (date := parsedate_tz(after)) and date[0] < 10_000:
        return max(0.0, mktime_tz(date) - time.time())
    return float(delay[1]) if (delay := _RETRY_DELAY.search(body)) else None
