"""Getting leave for a call: from the rules, or else from the user."""

from collections.abc import Iterable

from kamchatka_tui.agent.questions import Question
from kamchatka_tui.agent.runtime import Runtime
from kamchatka_tui.agent.tool_names import checked_rule
from kamchatka_tui.errors import DeclinedError, KamchatkaError, UnansweredError
from kamchatka_tui.tools.base import Effect, Intent
from kamchatka_tui.tools.permissions import Mode, Verdict, decide, suggest_rules
from kamchatka_tui.tools.rules import Rule

_TITLES = {
    Effect.READ: "Read {subject}?",
    Effect.WRITE: "Change {subject}?",
    Effect.EXECUTE: "Run this command?",
}


async def obtain(runtime: Runtime, intent: Intent) -> None:
    """Return if a call may run. Otherwise raise what the model is to be told."""
    decision = decide(runtime.rules, intent)
    if decision.verdict is Verdict.ALLOW:
        return
    if decision.verdict is Verdict.DENY:
        raise DeclinedError(f"Refused: {decision.why.rstrip('.')}. Do not try to get around this.")
    title = _TITLES.get(intent.effect, "Call {tool}?")
    question = Question(
        title=title.format(subject=intent.subject, tool=intent.tool),
        detail=intent.preview,
        language=intent.preview_language,
        why=decision.why,
        always=suggest_rules(intent),
    )
    # A command that no prefix can describe is still allowed by its exact text.
    exact = (_rule_for(intent),) if intent.effect is Effect.EXECUTE else ()
    await _put(runtime, question, () if intent.unconfined else question.always or exact)


async def obtain_consent(runtime: Runtime, intent: Intent, question: Question) -> None:
    """Return if the user lets the model make an edit that needs it, now or by a rule."""
    as_if_it_asked = intent._replace(effect=Effect.EXTERNAL)
    if decide(runtime.rules._replace(mode=Mode.ASK), as_if_it_asked).verdict is not Verdict.ALLOW:
        await _put(runtime, question, (_rule_for(intent),))


def save_rules(runtime: Runtime, *, allow: Iterable[str] = (), deny: Iterable[str] = ()) -> None:
    """Put rules in force, and keep them for the project."""
    allowed, denied = tuple(map(checked_rule, allow)), tuple(map(checked_rule, deny))
    rules = runtime.rules
    runtime.rules = rules._replace(
        allow=_joined(rules.allow, allowed), deny=_joined(rules.deny, denied)
    )
    runtime.memory.grants.update(
        lambda saved: {
            "allow": tuple(dict.fromkeys((*saved.allow, *map(str, allowed)))),
            "deny": tuple(dict.fromkeys((*saved.deny, *map(str, denied)))),
        }
    )


def remove_rule(runtime: Runtime, text: str) -> bool:
    """Take a rule out of force and out of the project's saved rules. False if there is none."""
    rule, before = Rule.parse(text), runtime.rules
    runtime.rules = before._replace(
        allow=tuple(other for other in before.allow if other != rule),
        deny=tuple(other for other in before.deny if other != rule),
    )
    runtime.memory.grants.update(
        lambda saved: {
            "allow": tuple(other for other in saved.allow if other != str(rule)),
            "deny": tuple(other for other in saved.deny if other != str(rule)),
        }
    )
    return runtime.rules != before


def _rule_for(intent: Intent) -> str:
    return str(Rule(intent.tool, intent.subject.strip()))


def _joined(old: tuple[Rule, ...], new: tuple[Rule, ...]) -> tuple[Rule, ...]:
    return tuple(dict.fromkeys((*old, *new)))


async def _put(runtime: Runtime, question: Question, would_allow: tuple[str, ...]) -> None:
    answer = await runtime.ask_for_the_model(question)
    if answer.unanswered:
        raise UnansweredError(
            "Refused: this needs the user's approval, and nobody is there to give it.",
            allow=would_allow,
        )
    if not answer.agreed:
        said = f" They say: {answer.message}" if answer.message else ""
        raise DeclinedError(f"Refused: the user said no.{said}")
    if answer.always:
        try:
            save_rules(runtime, allow=answer.always)
        except KamchatkaError as error:
            runtime.notice("warning", f"Allowed this once, but the rule was not saved. {error}")
