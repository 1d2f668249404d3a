"""`/ask`: a question to the model on the side."""

from kamchatka_tui.agent.probes import Probe, answer_in_words, context_before
from kamchatka_tui.commands.env import CommandEnv, first_word
from kamchatka_tui.commands.frontend import Page, Passage
from kamchatka_tui.context.items import Actor
from kamchatka_tui.errors import UsageError


async def ask(env: CommandEnv, argument: str) -> None:
    """Ask a question that stays out of the context, now or as of an earlier item."""
    session, (word, rest) = env.session, first_word(argument)
    as_of = env.item(word) if word.startswith("#") else None
    if not (question := rest if as_of else argument):
        raise UsageError(f"Give a question: /ask {word} QUESTION.")
    env.project.connected_model()
    await env.program.connection.described(env.thread)
    context = context_before(session, as_of) if as_of else session.context
    probe = Probe(context=context, purpose="ask", by=Actor.USER, question=question)
    with env.thread.activity("asking on the side"):
        answer = await env.agent.until_stopped(answer_in_words(env.thread, probe))
    title = f"side question, as of #{as_of.id}" if as_of else "side question"
    # A script prints the answer alone: it has the question already.
    asked = [Passage(question, "you asked")] if env.program.options.interactive else []
    env.frontend.show(Page(title, [*asked, Passage(answer, "answer" if asked else "", "markdown")]))
