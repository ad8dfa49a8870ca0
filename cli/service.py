"""What a board's systemd unit runs: `python -m alight.cli.service RELEASE ORDER`. No URL shows in `ps`."""

import json
import sys
from pathlib import Path

from ..runtime import AlightError, load
from ..runtime.run import run
from . import display

if __name__ == "__main__":
    release, order = Path(sys.argv[1]).resolve(), json.loads(Path(sys.argv[2]).read_text())
    backend = json.loads((release / "release.json").read_text())["backend"]
    try:
        display.answers(run(load(release / "bundle", backend, **order["settings"]), [order["source"]]), json=True)
    except AlightError as error:
        sys.exit(f"Error: {error}")
