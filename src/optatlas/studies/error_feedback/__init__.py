"""The error_feedback study."""
