"""The rows of ``make speed``: a module for each study, and one for the workflow."""
