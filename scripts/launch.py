"""The program that every rule runs: it starts one step script, with this copy of the code."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    workflow = Path(__file__).resolve().parents[1]
    sys.path[:0] = [str(workflow / "src"), str(workflow)]

    from optatlas.pipeline.warm import hand_over

    if sys.argv[1:2] == ["--ticket"]:
        status = hand_over(json.loads(sys.argv[2])["libraries"])
        if status is not None:
            sys.exit(status)

    from optatlas.pipeline.launch import main

    sys.exit(main())
