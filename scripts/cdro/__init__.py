"""Steps of the cdro study."""
