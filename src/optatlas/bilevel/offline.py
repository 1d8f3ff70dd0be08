"""Learning from a fixed table of preferences.

Its loss does not depend on the policy, so both policies of the penalty method stay equal and the
bracket is zero. What is left is to fit the reward, and then to learn a policy.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optatlas.bilevel.environments import MAX_CHOICES
from optatlas.bilevel.fitting import Fit, neural_if_better, start_fit
from optatlas.bilevel.models import Scales
from optatlas.bilevel.pairs import Pairs, draw_pairs
from optatlas.bilevel.records import PAIR_COLUMNS, Log
from optatlas.bilevel.rollouts import Batch
from optatlas.formats.tables import write_table

HELD_OUT = 5
"""One pair in so many is for testing."""
_CANDIDATES = 2000


@dataclass
class Fitted:
    """A reward fitted to every label, and how one fitted without some of them did on those."""

    fit: Fit
    hits: np.ndarray


def log_scales(log: Log) -> Scales:
    """Scales whose action bounds are the range that was logged, unless actions are choices."""
    seen, done = np.hsplit(log.rows[:, :-1], [len(log.observations)])
    if log.choices:
        low, high = np.array([[log.choices[0]], [log.choices[-1]]], float)
        return Scales.of(seen, low, high, len(log.choices))
    return Scales.of(seen, done.min(0), done.max(0))


def logged_choices(log: Log) -> range | None:
    """The range of the actions, if they are one column of a few whole numbers."""
    done = log.rows[:, len(log.observations) : -1]
    if done.shape[1] > 1 or (done % 1).any() or not 0 < np.ptp(done) < MAX_CHOICES:
        return None
    return range(int(done.min()), int(done.max()) + 1)


def fit_table(
    log: Log, pairs: Pairs, kind: str = "auto", seed: int = 0, device: str = "cpu"
) -> Fitted:
    """Fit a ``quadratic`` or ``neural`` reward; ``auto`` chooses without the held-out pairs."""
    scales = log_scales(log)
    unseen = np.random.default_rng(seed).permutation(len(pairs)) % HELD_OUT == HELD_OUT - 1
    better = neural_if_better(pairs[~unseen], scales, seed, device) if kind == "auto" else None
    fit = better or start_fit(kind, scales, pairs.length, seed, device)
    fit.update(pairs[~unseen])
    hits = pairs[unseen].hits(fit.reward)
    fit.update(pairs)
    fit.reward.columns = [*log.observations, *log.actions]
    return Fitted(fit, hits)


def next_pairs(log: Log, labelled: Pairs, fit: Fit, count: int, seed: int = 0) -> Pairs:
    """The unlabelled pairs of ``log`` that would teach most, of the same form as those labelled."""
    rng, whole = np.random.default_rng(seed), list((log.segments or log.episodes).values())
    given = labelled.spans.tolist() if labelled.rows is log.rows else []
    if given and {tuple(span) for pair in given for span in pair} <= set(whole):
        spans = np.array(whole)[rng.integers(len(whole), size=(_CANDIDATES + 10 * count, 2))]
    else:
        spans = draw_pairs(
            log.rows, log.pieces, labelled.length, _CANDIDATES + 10 * count, rng
        ).spans
    fresh = {(*min(a, b), *max(a, b)) for a, b in spans.tolist() if a != b}
    fresh -= {(*min(a, b), *max(a, b)) for a, b in given}
    spans = np.array(sorted(fresh), int).reshape(-1, 2, 2)
    candidates = Pairs(log.rows, spans, np.full(len(spans), np.nan), labelled.length)
    return candidates[fit.choose(candidates, count)]


def write_pairs(path: Path, log: Log, pairs: Pairs) -> None:
    """Write a table of preferences; unknown labels are left blank."""
    names = (log.names(pairs.spans[:, side]) for side in (0, 1))
    write_table(path, PAIR_COLUMNS, zip(*names, pairs.labels, strict=True))


def as_log(episodes: list[Batch], observations: list[str], actions: list[str]) -> Log:
    """Played episodes, numbered from 0."""
    sizes = [episode.rewards.size for episode in episodes]
    stops = np.cumsum(sizes).tolist()
    spans = {str(i): (stops[i] - size, stops[i]) for i, size in enumerate(sizes)}
    rows = np.vstack([episode.rows for episode in episodes])
    return Log(rows, np.concatenate([np.arange(n) for n in sizes]), spans, observations, actions)


def write_log(path: Path, log: Log) -> None:
    """Write what :func:`optatlas.bilevel.records.read_log` reads."""
    rows = (
        [name, f"{log.times[i]:.12g}", *(f"{value:.7g}" for value in log.rows[i])]
        for name, span in log.episodes.items()
        for i in range(*span)
    )
    write_table(path, ["episode", "t", *log.observations, *log.actions, "terminated"], rows)
