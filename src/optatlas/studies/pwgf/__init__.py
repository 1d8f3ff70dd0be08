"""The pwgf study."""
