"""Steps of the asgo study."""
