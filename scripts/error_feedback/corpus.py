"""Tokenise the corpus."""

from optatlas.studies.shared.corpora.corpus import main

__all__ = ["main"]
