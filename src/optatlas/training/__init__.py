"""Training language models: one model and trainer, and the methods that are tried on them."""
