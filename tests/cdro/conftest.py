import pytest


@pytest.fixture(scope="session")
def biased(tmp_path_factory):
    """Loads the built-in model that has learnt the shortcut; and the data that repairs it."""
    from optatlas.training.cdro.preparing import prepare_problem
    from optatlas.training.cdro.saved import load_policy, save_policy
    from optatlas.training.cdro.settings import Problem

    folder = tmp_path_factory.mktemp("biased")
    policy, data = prepare_problem(Problem())
    save_policy(folder, policy)
    return lambda device="cpu": load_policy(folder, device), data


@pytest.fixture(scope="session")
def figures():
    """A policy's figures on some groups."""
    import numpy as np

    from optatlas.training.cdro.examples import examples_of
    from optatlas.training.cdro.scoring import are_right, predict, summarise

    def measure(policy, groups):
        examples = examples_of(groups)
        made = predict(policy, [example.texts for example in examples])
        confidence = np.array([p.probability for p in made])
        return summarise(groups, are_right(policy, made, examples), confidence)

    return measure
