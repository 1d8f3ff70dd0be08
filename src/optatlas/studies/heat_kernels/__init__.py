"""The heat_kernels study."""
