"""Run one method in the user's environment, with the user's teacher."""

from dataclasses import replace

from optatlas.bilevel.apply import POLICY, REWARD
from optatlas.bilevel.environments import open_task
from optatlas.bilevel.offline import as_log, next_pairs, write_log, write_pairs
from optatlas.bilevel.preferences import PreferenceMethod, Tutor, teach
from optatlas.bilevel.records import numbered
from optatlas.bilevel.rollouts import play
from optatlas.bilevel.settings import Training
from optatlas.bilevel.setup import Setup
from optatlas.bilevel.teachers import load_teacher
from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.studies.bilevel_rl.records import record_accuracy, record_training
from optatlas.studies.shared.events import watch

SHOWN = 5
"""Episodes of the policy, and as many of random actions, from which the next pairs come."""


def main(step: Step) -> None:
    training, folder = step.setting("training", Training), step / "artefacts"
    task = open_task(step.setting("env", str), training.time_limit)
    teacher = load_teacher(step.optional("teacher", str))
    for seed in step.seeds():
        setup = Setup(task, training, seed, step.device)
        with watch(step):
            learned = teach(setup, tutor := Tutor(setup, teacher), step.method(PreferenceMethod))
        if learned.reward is None:
            raise InputError(f"{step.method_name}: a case needs a method that returns a reward")
        replace(learned.policy, shapes=task.shapes).save(folder / POLICY)
        learned.reward.save(folder / REWARD)
        record_training(step, learned)
        record_accuracy(step, hits := tutor.held_out.hits(learned.reward))

        starts = derive_seed(seed, "shown")
        episodes = play(task, learned.policy, SHOWN, starts) + play(task, None, SHOWN, starts)
        log = as_log(episodes, numbered("obs", task.observations), numbered("act", len(task.low)))
        write_log(folder / "trajectories.csv", log)
        proposed = next_pairs(log, tutor.pairs, tutor.fit, step.setting("pairs", int), seed)
        write_pairs(folder / "next_pairs.csv", log, proposed)
        about = {"hits": hits, "asked": tutor.asked, "segment": setup.segment}
        write_json(step / "run.json", about | {"steps": setup.steps, "discount": setup.discount})
