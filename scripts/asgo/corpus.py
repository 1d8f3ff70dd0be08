"""Tokenise the corpus."""

from scripts.corpora.corpus import main

__all__ = ["main"]
