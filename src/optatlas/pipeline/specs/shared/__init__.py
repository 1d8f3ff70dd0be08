"""Settings and plans that several studies have in common."""
