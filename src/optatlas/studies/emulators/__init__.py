"""The emulators study."""
