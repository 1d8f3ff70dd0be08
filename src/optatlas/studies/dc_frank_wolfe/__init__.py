"""The dc_frank_wolfe study."""
