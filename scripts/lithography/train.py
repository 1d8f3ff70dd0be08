"""Train a network for these kernels, on generated layouts only."""

from optatlas.lithography.denoising import train_network
from optatlas.lithography.settings import Network
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.stored import kernels_of, network_name


def main(step: Step) -> None:
    kernels, settings, piece = (
        kernels_of(step),
        step.setting("network", Network),
        step.setting("piece", int),
    )
    for seed in step.setting("of_seeds", list[int]):
        network = train_network(kernels, settings, piece=piece, seed=seed, device=step.device)
        network.save(step / network_name(seed))
