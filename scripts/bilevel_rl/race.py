"""Run one method under the simulated teacher, and score its policy in Gymnasium."""

import math
import time

import numpy as np

from optatlas.bilevel import pendulum
from optatlas.bilevel.environments import open_task
from optatlas.bilevel.preferences import PreferenceMethod, Tutor, teach
from optatlas.bilevel.rollouts import play
from optatlas.bilevel.scoring import correlation, totals
from optatlas.bilevel.settings import Training
from optatlas.bilevel.setup import Setup
from optatlas.core.checkpoints import checkpointing
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.studies.bilevel_rl.records import record_accuracy, record_training


def main(step: Step) -> None:
    training, count = step.setting("training", Training), step.setting("episodes", int)
    task = open_task(step.setting("env", str), training.time_limit)
    aimless = play(task, None, count, derive_seed(0, "random"))
    for seed in step.seeds():
        start = time.process_time()
        setup = Setup(task, training, seed, step.device)
        with checkpointing(step.checkpoints, math.inf):  # a resumed run could not be timed
            learned = teach(setup, tutor := Tutor(setup), step.method(PreferenceMethod))
        seconds = time.process_time() - start
        episodes = play(task, learned.policy, count, derive_seed(seed, "test"))
        step.measure("return", totals(episodes).mean())
        step.measure("median_episode", float(np.median(totals(episodes))))
        step.measure("random_return", totals(aimless).mean())
        record_training(step, learned)
        if learned.reward:
            step.measure("reward_correlation", correlation(learned.reward, episodes + aimless))
            record_accuracy(step, tutor.held_out.hits(learned.reward))
            if task.name == pendulum.NAME and seed == step.spec.seeds[0]:
                learned.reward.save(step / "pictures/pendulum.safetensors")
        step.measure("training_time", seconds, "CPU s", timed=True)
