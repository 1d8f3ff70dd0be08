"""The auctions study."""
