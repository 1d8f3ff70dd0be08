"""Train a short-sighted learner on Pendulum, on a shaped reward and on the true one."""

from optatlas.bilevel import pendulum, shaping
from optatlas.bilevel.environments import open_task
from optatlas.bilevel.rollouts import play
from optatlas.bilevel.scoring import totals
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.studies.bilevel_rl.names import SHORT_SIGHTED

EPISODES = 25


def main(step: Step) -> None:
    task, steps = open_task(pendulum.NAME), step.setting("steps", int)
    aimless = totals(play(task, None, EPISODES, derive_seed(0, "random"))).mean()
    for seed in step.seeds():
        for method, train in (("penalty", shaping.shaped), ("true_reward", shaping.unshaped)):
            episodes = play(task, train(steps, seed), EPISODES, derive_seed(seed, "test"))
            step.measure("return", totals(episodes).mean(), problem=SHORT_SIGHTED, method=method)
            step.measure("random_return", aimless, problem=SHORT_SIGHTED, method=method)
