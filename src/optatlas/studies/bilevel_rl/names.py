"""The names of the theory's problems and variants, which are not in the registry."""

PL, RATE = "PL problem", "LQR rollouts"
BATCHES, SMALL, COMMON = "batches of 1/eps²", "batches of 1/eps", "batches of 1/eps, shared noise"
INDEPENDENT = "penalty, independent noise"
RANDOM, SHORT_SIGHTED = "random", "short-sighted pendulum"
LABELS = {"implicit": "Implicit gradients", INDEPENDENT: "Penalty, independent noise"}


def regulator(states: int) -> str:
    return f"{states}-state LQR"
