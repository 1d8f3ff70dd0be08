"""The workflow's steps: each module has a ``main(step)``."""
