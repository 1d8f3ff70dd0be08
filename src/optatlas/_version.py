"""The installed release. It is looked up when first asked for, so that jobs do not pay for it."""

import importlib.metadata

__version__: str = importlib.metadata.version("optatlas")
