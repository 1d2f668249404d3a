"""Which items or lines are likeliest to be the cause, going by their words alone."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from kamchatka_tui.agent.why.claims import Claim
from kamchatka_tui.context.terms import is_distinctive, searchable, words_in

_WEIGHT_OF_THE_PHRASE = 4
_WEIGHT_OF_A_COMMON_WORD = 0.3
_SHORTEST_COMMON_WORD = 4
_MOST_WITHOUT_THE_PHRASE = 4
_WORDS_NAMED = 2


class Suspect(NamedTuple):
    """An item or a line, by its number, and the weightiest words that it shares with the turn."""

    number: int
    holds_phrase: bool
    shared: tuple[str, ...]


def rank(texts: Mapping[int, str], claim: Claim, question: str) -> list[Suspect]:
    """All that hold the phrase, and then a few that share words with the turn or its question.

    A word counts for more the fewer texts have it, and for less in a long text. Ties keep their
    order.
    """
    weights = _weights(f"{question}\n{searchable(claim.turn.entry.content)}")
    weights |= {word: one * _WEIGHT_OF_THE_PHRASE for word, one in _weights(claim.phrase).items()}
    words = {number: words_in(text) for number, text in texts.items()}
    holders = Counter(word for found in words.values() for word in found & weights.keys())
    worth = {word: weights[word] * math.log(len(texts) / count) for word, count in holders.items()}
    scores, suspects = {}, []
    for number, found in words.items():
        shared = sorted(filter(worth.get, found), key=lambda word: (-worth[word], word))
        scores[number] = sum(map(worth.__getitem__, shared)) / math.log(len(found) + math.e)
        holds_phrase = claim.is_quoted_in(texts[number])
        if holds_phrase or shared:
            suspects.append(Suspect(number, holds_phrase, tuple(shared[:_WORDS_NAMED])))
    suspects.sort(key=lambda one: (not one.holds_phrase, -scores[one.number]))
    return suspects[: max(sum(one.holds_phrase for one in suspects), _MOST_WITHOUT_THE_PHRASE)]


def _weights(text: str) -> dict[str, float]:
    return {
        word: 1 if is_distinctive(word) else _WEIGHT_OF_A_COMMON_WORD
        for word in words_in(text)
        if is_distinctive(word) or len(word) >= _SHORTEST_COMMON_WORD
    }
