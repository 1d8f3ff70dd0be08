"""One module a study, found by name; each defines ``STUDY``."""
