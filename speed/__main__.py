"""``python -m speed [NAME...]``."""

from speed._table import main

if __name__ == "__main__":
    main()
