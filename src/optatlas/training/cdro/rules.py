"""Variants made by word rules, for English text."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from optatlas.training.cdro.examples import Example
from optatlas.training.cdro.task import Task


def _both_ways(pairs: str) -> dict[str, str]:
    listed = [pair.split("/") for pair in pairs.split()]
    return {b: a for a, b in reversed(listed)} | dict(reversed(listed))


_OPPOSITES = """
good/bad great/terrible excellent/awful wonderful/horrible best/worst better/worse love/hate
loved/hated loves/hates liked/disliked enjoyed/endured amazing/appalling fantastic/atrocious
superb/dreadful brilliant/stupid lovely/nasty beautiful/ugly beautifully/badly nice/unpleasant
pleasant/unpleasant interesting/boring exciting/dull entertaining/tedious funny/unfunny
enjoyable/unbearable perfect/flawed perfectly/poorly outstanding/poor awesome/lousy clever/silly
delightful/annoying impressive/disappointing impressed/disappointed happy/unhappy
pleased/displeased satisfied/dissatisfied friendly/rude helpful/unhelpful polite/rude clean/dirty
comfortable/uncomfortable delicious/disgusting tasty/bland fresh/stale reliable/unreliable
useful/useless sturdy/flimsy worthwhile/pointless masterpiece/disaster success/failure
convincing/unconvincing memorable/forgettable charming/irritating terrific/pathetic
gripping/tiresome splendid/mediocre marvellous/abysmal fabulous/miserable
"""
ANTONYMS = _both_ways(_OPPOSITES)
PRAISE = {pair.split("/")[0] for pair in _OPPOSITES.split()}
SYNONYMS = _both_ways(
    """
    film/movie films/movies kid/child kids/children big/large small/little photo/picture
    shop/store sofa/couch begin/start begins/starts began/started buy/purchase bought/purchased
    maybe/perhaps almost/nearly quickly/rapidly really/truly often/frequently plot/storyline
    great/terrific terrible/dreadful wonderful/marvellous boring/tedious although/though
    """
)
OPENERS = ("Well,", "So,", "Look,", "Now,", "You see,", "Anyway,")
_WORD = re.compile(r"[A-Za-z]+")
_POLAR_NAMES = ({"positive", "negative"}, {"pos", "neg"}, {"good", "bad"})
_VERB = re.compile(r"\b(is|was|are|were)( not\b|n't\b| never\b)?(?= )", re.IGNORECASE)


def _swapped(text: str, table: Mapping[str, str], spared: Sequence[str] = ()) -> str:
    def swap(found: re.Match[str]) -> str:
        old = found[0]
        new = table.get(old.lower())
        if new is None or old.lower() in spared:
            return old
        return new.upper() if old.isupper() else new.capitalize() if old[0].isupper() else new

    return _WORD.sub(swap, text)


def is_sentiment(task: Task, examples: Sequence[Example]) -> bool:
    """Whether two labels stand for praise and blame: their words or the texts must show it."""
    if len(task.words) != 2 or len(task.fields) != 1:
        return False
    if {word.casefold() for word in task.words.values()} in _POLAR_NAMES:
        return True
    votes = []
    for example in examples:
        words = [word for word in _WORD.findall(example.texts[0].lower()) if word in ANTONYMS]
        if tone := sum(1 if word in PRAISE else -1 for word in words):
            votes.append((tone > 0, example.label == min(task.words)))
    if len(votes) < max(8, len(examples) / 2):
        return False
    tones, labels = np.array(votes).T
    return bool(tones.std() and labels.std() and abs(np.corrcoef(tones, labels)[0, 1]) >= 0.4)


def counterfactual(example: Example, task: Task) -> Example:
    """Swap praise and blame; with no such word, negate a lone sentence's verb."""
    (text,), (label,) = example.texts, set(task.words) - {example.label}
    edited = _swapped(text, ANTONYMS)
    if edited == text and len(_VERB.findall(text)) == 1 and not re.search(r"[.!?] \w", text):
        edited = _VERB.sub(lambda verb: verb[1] if verb[2] else f"{verb[1]} not", text)
    return Example((edited,), label, "rules")


def paraphrase(example: Example, rng: np.random.Generator) -> Example:
    """Swap synonyms, sparing the answer's words, and begin with a neutral opener."""
    spared = _WORD.findall(example.label.lower())
    first, *rest = (_swapped(text, SYNONYMS, spared) for text in example.texts)
    return Example(
        (f"{OPENERS[rng.integers(len(OPENERS))]} {first}", *rest), example.label, "rules"
    )
