"""Perturbed Wasserstein gradient flows: minimising a function of equal particles."""
