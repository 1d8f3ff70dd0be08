import json
import math

import pandas as pd
import pytest
import torch

from optatlas.core.checkpoints import checkpointing
from optatlas.training.model import LanguageModel, rotate
from optatlas.training.model_files import load_model, score_text
from optatlas.training.optim.methods import adamw, asgo
from optatlas.training.settings import ModelSize, Scoring, Training, Tuning
from optatlas.training.trainer import backward, draw_windows, schedule, train
from optatlas.training.tuning import best_trial, tune

SHORT = Training(
    model={"width": 16, "heads": 2}, steps=12, batch=2, context=16, evaluation_windows=8
)


def test_known_sizes_first_loss_and_causality(corpus):
    counts = [
        sum(p.numel() for p in LanguageModel(ModelSize(preset=n)).parameters())
        for n in ("tiny", "small")
    ]
    assert counts == [133_440, 869_504]
    assert ModelSize(preset="base").figures == (768, 12, 12, 2048)
    model, windows = LanguageModel(), draw_windows(corpus.train, SHORT, 0, 0)
    assert backward(model, windows) == pytest.approx(math.log(256), abs=0.1)
    changed = windows[0].clone()
    changed[:, 9] += 1
    before, after = model(windows[0]), model(changed)
    assert torch.equal(before[:, :9], after[:, :9])
    assert not torch.equal(before[:, 10], after[:, 10])


def test_rotary_positions_turn_pairs_of_halves():
    x = torch.randn(1, 5, 2, 8)
    angles = torch.arange(5)[:, None, None] * 10000 ** (-torch.arange(4) / 4)
    turned = torch.complex(x[..., :4], x[..., 4:]) * torch.polar(torch.ones(()), angles)
    torch.testing.assert_close(rotate(x), torch.cat([turned.real, turned.imag], -1))


def test_schedule_and_accumulation(corpus):
    assert [schedule(s, 100) for s in (0, 9, 54, 99)] == pytest.approx([0.1, 1, 0.51, 0.02])
    assert schedule(0, 1) == 1
    model, gradients = LanguageModel(SHORT.model), []
    for split in ({"batch": 4}, {"accumulation": 2}):
        backward(model, draw_windows(corpus.train, SHORT.replace(**split), 0, 0))
        gradients.append(model.head.weight.grad)
    torch.testing.assert_close(*gradients)


def test_a_killed_run_resumes_bit_for_bit(corpus, tmp_path):
    def run(stop=None):
        def rate(step, steps):
            if step == stop:
                raise KeyboardInterrupt
            seen.add(step)
            return schedule(step, steps)

        model, seen = LanguageModel(SHORT.model), set()
        return model, train(model, asgo(model, 0.01), corpus, SHORT, rate=rate), min(seen)

    whole, history, _ = run()
    with checkpointing(tmp_path, 0), pytest.raises(KeyboardInterrupt):
        run(stop=7)
    with checkpointing(tmp_path, 0):
        resumed, again, first = run()
    assert (first, again.losses) == (7, history.losses)
    assert all(map(torch.equal, whole.parameters(), resumed.parameters()))


def test_a_diverged_trial_is_recorded_and_the_sweep_goes_on(corpus):
    def loss(lr, options):
        model = LanguageModel(SHORT.model)
        return train(model, adamw(model, lr), corpus, SHORT).validation

    trials = tune(loss, Tuning(trials=2, rate=1e28, factor=1e10))
    assert trials[0].loss == math.inf
    assert trials[1].loss < 5


def test_the_grid_extends_then_refines_then_tries_variants():
    trials = tune(
        lambda lr, o: abs(math.log(lr / 0.05)) - o.get("x", 0),
        Tuning(factor=2),
        [{"x": 1}, {"x": -1}],
    )
    assert [t.lr for t in trials[:6]] == pytest.approx(
        [0.01, 0.005, 0.02, 0.04, 0.08, 0.04 * 2**0.5]
    )
    assert (len(trials), best_trial(trials).options) == (8, {"x": 1})


@pytest.mark.slow
def test_a_forced_case_learns_public_reviews_and_reloads(optatlas, public_data, tmp_path):
    file = public_data / "training/sentiment_dev_paired.tsv"
    keys = ("method=asgo", "steps=160", "tuning.trials=1", "evaluation_windows=64")
    optatlas(tmp_path, "run", "asgo", "--input", file, *(f"--set={key}" for key in keys))
    case = tmp_path / "results/cases/asgo/sentiment_dev_paired"
    loss = json.loads((case / "summary.json").read_text())["headline"]["value"]
    data = pd.Series(list(file.read_bytes()))
    pairs, singles = (x.value_counts(normalize=True) for x in (256 * data + data.shift(), data))
    assert loss < singles @ singles.map(math.log) - pairs @ pairs.map(math.log)  # a table of pairs
    assert list(pd.read_csv(case / "ranking.csv")["method"]) == ["asgo"]
    assert load_model(case).vocabulary == 256
    score_text(
        case,
        public_data / "training/sentiment_test_paired.tsv",
        tmp_path / "s.json",
        Scoring(tokens=9000),
    )
    assert json.loads((tmp_path / "s.json").read_text())["nats_per_token"] == pytest.approx(
        loss, abs=0.15
    )


def test_the_base_model_takes_two_steps(corpus):
    training = SHORT.replace(
        model=ModelSize(preset="base"), steps=2, batch=1, context=8, evaluation_windows=1
    )
    model = LanguageModel(training.model)
    assert train(model, adamw(model, 1e-4), corpus, training).validation < 6.5
