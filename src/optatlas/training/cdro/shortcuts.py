"""Generated tasks in which a topic word predicts the label better than its cause does."""

from dataclasses import dataclass

import numpy as np

from optatlas.training.cdro.examples import Example, Group
from optatlas.training.cdro.task import Task

OPENERS = ("Honestly", "Well", "Overall", "Frankly", "Today", "Anyway")
ADJECTIVES = (
    ("awful", "terrible", "bad", "poor", "dreadful", "horrible"),
    ("great", "wonderful", "good", "excellent", "lovely", "superb"),
)


@dataclass(frozen=True)
class Shortcut:
    """A task whose classes each have their causes, and their telling topics."""

    name: str
    labels: tuple[str, ...]
    topics: tuple[tuple[str, ...], ...]
    causes: tuple[tuple[str, ...], ...]
    noise: float
    """How often a training label is wrong."""
    agreement: float
    """How often the topic is that of the label, wrong or not."""
    free: bool = False

    @property
    def task(self) -> Task:
        """How its sentences are put to a model."""
        words = {} if self.free else {label: label for label in self.labels}
        return Task(("text",), self.name, f"{{text}} {self.name}:", words, answer_tokens=4)

    def draw(self, count: int, rng: np.random.Generator, *, clean: bool = False,
             shifted: bool = False) -> list[Group]:  # fmt: skip
        """Triples, each with its topic's class as its id. Shifted topics mostly mislead.

        Clean ones are for tests. A third of the pairs of a topic and a cause occur only in them,
        and they have no other pairs.
        """
        classes = len(self.labels)

        def other(index: int, chance: float = 1.0) -> int:
            moved = rng.random() < chance
            return (index + int(rng.integers(1, classes))) % classes if moved else index

        def pick(choices: tuple[str, ...]) -> str:
            return choices[rng.integers(len(choices))]

        def causes(label: int, kind: int, topic: str) -> tuple[str, ...]:
            numbered = enumerate(self.causes[label], self.topics[kind].index(topic))
            return tuple(cause for number, cause in numbered if (number % 3 == 0) == clean)

        def words(label: int, kind: int) -> tuple[str, str, str]:
            topic = pick(self.topics[kind])
            return pick(OPENERS), topic, pick(causes(label, kind, topic))

        def example(opener: str, topic: str, cause: str, label: int) -> Example:
            return Example((f"{opener} the {topic} {cause}",), self.labels[label], "generated")

        groups = []
        for _ in range(count):
            truth = int(rng.integers(classes))
            label = other(truth, 0 if clean else self.noise)
            kind = other(label, self.agreement if shifted else 1 - self.agreement)
            opener, topic, cause = words(truth, kind)
            flipped = other(truth)
            # A counterfactual changes the last words alone, so it keeps a negation.
            edit = pick(tuple(c for c in causes(flipped, kind, topic) if c[:6] == cause[:6]))
            moved = (label + flipped - truth) % classes
            groups.append(
                Group(
                    example(opener, topic, cause, label),
                    (example(opener, topic, edit, moved),),
                    (example(*words(truth, kind), label),),
                    str(kind),
                )
            )
        return groups


def _said(adverb: str, side: int) -> tuple[str, ...]:
    return tuple(f"was {adverb} {adjective}" for adjective in ADJECTIVES[side])


_MOODS, _VENUES = ("negative", "positive"), (("hotel", "room"), ("film", "movie"))
_CITIES = ("Paris", "New York", "New Delhi", "San Diego")
SHORTCUTS = {
    "sentiment": Shortcut(
        "Sentiment", _MOODS, _VENUES, (_said("really", 0), _said("really", 1)), 0.15, 0.95
    ),
    "negation": Shortcut(
        "Sentiment",
        _MOODS,
        _VENUES,
        tuple(_said("really", side) + _said("not", 1 - side) for side in (0, 1)),
        0.0,
        0.95,
    ),
    "destinations": Shortcut(
        "Destination",
        _CITIES,
        (("chef", "painter"), ("banker", "actor"), ("doctor", "teacher"), ("sailor", "surfer")),
        tuple(tuple(f"{verb} to {city}" for verb in ("flew", "went", "moved")) for city in _CITIES),
        0.15,
        0.99,
        free=True,
    ),
}
