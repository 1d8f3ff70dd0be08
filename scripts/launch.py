"""The program that every rule runs: it starts one step script, with this copy of the code."""

import sys
from pathlib import Path

if __name__ == "__main__":
    workflow = Path(__file__).resolve().parents[1]
    sys.path[:0] = [str(workflow / "src"), str(workflow)]

    from optatlas.pipeline.launch import main

    sys.exit(main())
