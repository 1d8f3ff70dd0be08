"""Tokenise the corpus."""

from scripts.asgo.corpus import main

__all__ = ["main"]
