"""Our reading of CdRO: repairing a language model's shortcuts through its causal matrices."""
