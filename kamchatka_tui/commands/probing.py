"""Commands that put questions to the model on the side."""

from kamchatka_tui.agent.outcome import Stopped
from kamchatka_tui.agent.probes import Probe, answer_text, context_before, run_probe
from kamchatka_tui.agent.why.experiment import Experiment
from kamchatka_tui.commands.desk import Desk, first_word
from kamchatka_tui.commands.frontend import Page, Passage
from kamchatka_tui.context.items import Actor
from kamchatka_tui.context.phrases import one_line
from kamchatka_tui.errors import ProviderError, UsageError


async def ask(desk: Desk, argument: str) -> None:
    """Ask a question that stays out of the context, now or as of an earlier item."""
    session, (word, rest) = desk.session, first_word(argument)
    as_of = desk.item(word) if word.startswith("#") else None
    if not (question := rest if as_of else argument):
        raise UsageError(f"Give a question: /ask {word} QUESTION.")
    desk.runtime.connected_model()
    await desk.program.connection.described()
    context = context_before(session, as_of) if as_of else session.context
    probe = Probe(context=context, purpose="ask", by=Actor.USER, question=question)
    with desk.runtime.doing("asking on the side"):
        answer = await desk.agent.until_stopped(run_probe(desk.runtime, probe))
    title = f"side question, as of #{as_of.id}" if as_of else "side question"
    desk.front.show(Page(title, [Passage(answer_text(answer), form="markdown")]))


async def why(desk: Desk, argument: str) -> None:
    """Find the items without which the model stops saying a phrase."""
    word, phrase = first_word(argument)
    turn = desk.item(word)
    desk.runtime.connected_model()
    if not phrase:
        title = f"Which words of #{turn.id} do you want the cause of?"
        if not (phrase := await desk.front.ask_text(title, one_line(turn.text, 300)) or ""):
            return
    if len(phrase) > len('""') and phrase[0] == phrase[-1] == '"':
        phrase = phrase[1:-1]
    await desk.program.connection.described()
    experiment = Experiment(desk.runtime, turn.id, phrase)
    cost = (
        f"It asks the model again with items left out: at most {experiment.most_requests} requests "
        f"and about {experiment.most_tokens:,} tokens, and usually far fewer. Nothing is changed."
    )
    if not await desk.confirm(
        f'Find why #{turn.id} says "{one_line(phrase, 50)}"?', "Search", cost
    ):
        return
    try:
        await desk.agent.until_stopped(experiment.run())
    except (Stopped, ProviderError):
        _present(desk, experiment)
        raise
    _present(desk, experiment)


def _present(desk: Desk, experiment: Experiment) -> None:
    runs = [
        Passage(run.answer, f"run {place} · {run.label} · {'said' if run.said else 'not said'}")
        for place, run in enumerate(experiment.runs, start=1)
    ]
    finding = Passage(experiment.finding())
    desk.front.mark(experiment.cause)
    desk.front.show(Page(f"why #{experiment.turn}", [finding, *runs]))
    desk.front.say(finding.text if desk.program.options.interactive else experiment.last_line())
