"""Steps of the error_feedback study."""
