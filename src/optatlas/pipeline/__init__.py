"""The workflow's machinery: config, job identities, steps and publishing."""
