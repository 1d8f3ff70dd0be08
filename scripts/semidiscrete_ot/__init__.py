"""Steps of the semi-discrete transport study."""
