"""Steps of the perturbed Wasserstein gradient flow study."""
