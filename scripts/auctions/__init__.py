"""Steps of the auctions study."""
