"""Write the example's two tables: random pushes, labelled by the environment's own reward."""

from pathlib import Path

import numpy as np
from parking import Parking

from optatlas.bilevel.environments import open_task
from optatlas.bilevel.offline import as_log, write_log, write_pairs
from optatlas.bilevel.pairs import draw_pairs
from optatlas.bilevel.rollouts import play
from optatlas.bilevel.teachers import Simulated, ask

episodes = play(open_task(Parking), None, 12, seed=0)
log = as_log(episodes, ["obs_position", "obs_speed"], ["act_push"])
log.rows = log.rows.round(3)
pairs = draw_pairs(log.rows, log.pieces, 10, 100, np.random.default_rng(0))
rewards = np.concatenate([episode.rewards[0] for episode in episodes])
here = Path(__file__).parent
write_log(here / "trajectories.csv", log)
write_pairs(here / "preferences.csv", log, ask(Simulated(noise=0.05), pairs, rewards, 2))
