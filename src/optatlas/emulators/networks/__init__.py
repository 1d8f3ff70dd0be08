"""The networks and the linear baselines, one a module. Each is a ``NetworkBuilder``."""
