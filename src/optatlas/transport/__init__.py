"""Semi-discrete optimal transport, and perturbed Wasserstein gradient flows."""
