"""`/why`: find what made the model say something."""

from kamchatka_tui.agent.run_result import RunStopped
from kamchatka_tui.agent.why.experiment import Experiment
from kamchatka_tui.commands.env import CommandEnv, first_word
from kamchatka_tui.commands.frontend import Page, Passage
from kamchatka_tui.context.phrases import one_line
from kamchatka_tui.errors import ProviderError


async def why(env: CommandEnv, argument: str) -> None:
    """Find the items without which the model stops saying a phrase."""
    word, phrase = first_word(argument)
    turn = env.item(word)
    env.project.connected_model()
    if not phrase:
        title = f"Which words of #{turn.id} do you want the cause of?"
        if not (phrase := await env.frontend.ask_text(title, one_line(turn.text, 300)) or ""):
            return
    if len(phrase) > len('""') and phrase[0] == phrase[-1] == '"':
        phrase = phrase[1:-1]
    await env.program.connection.described(env.thread)
    experiment = Experiment(env.thread, turn.id, phrase)
    cost = (
        f"It asks the model again with items left out: at most {experiment.most_requests} requests "
        f"and about {experiment.most_tokens:,} tokens, and usually far fewer. Nothing is changed."
    )
    if not await env.confirm(f'Find why #{turn.id} says "{one_line(phrase, 50)}"?', "Search", cost):
        return
    try:
        await env.agent.until_stopped(experiment.run())
    except (RunStopped, ProviderError):
        _present(env, experiment)
        raise
    _present(env, experiment)


def _present(env: CommandEnv, experiment: Experiment) -> None:
    runs = [
        Passage(run.answer, f"run {place} · {run.label} · {'said' if run.said else 'not said'}")
        for place, run in enumerate(experiment.runs, start=1)
    ]
    finding = Passage(experiment.finding())
    env.frontend.mark(experiment.cause)
    env.frontend.show(Page(f"why #{experiment.turn}", [finding, *runs]))
    env.frontend.say(finding.text if env.program.options.interactive else experiment.last_line())
