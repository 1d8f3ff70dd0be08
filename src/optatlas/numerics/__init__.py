"""Mathematics that several studies share."""
