"""Steps of the lithography study."""
