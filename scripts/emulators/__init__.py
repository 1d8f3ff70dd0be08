"""Steps of the emulators study."""
