"""Compressed gradients for DistributedDataParallel."""
