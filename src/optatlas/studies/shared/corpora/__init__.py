"""What the studies that train on a corpus share."""
