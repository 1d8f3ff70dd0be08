"""The mecefo study."""
