"""The program that every rule runs: it starts one step script, with this copy of the code."""

import json
import signal
import sys
from pathlib import Path

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

    from optatlas.pipeline.warm import hand_over

    if sys.argv[1:2] == ["--spec"]:
        status = hand_over(json.loads(sys.argv[2])["preload"])
        if status is not None:
            sys.exit(status)

    from optatlas.pipeline.launch import main

    sys.exit(main())
