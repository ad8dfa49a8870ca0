"""A board's side of `--on`: carries out the call that lies in a folder beside its inputs, and prints JSON."""

import json
import logging
import os
import sys
from pathlib import Path

import msgspec

from ..runtime.errors import AlightError
from . import bench, validate

if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    os.chdir(sys.argv[1])
    call = json.loads(Path(".call").read_text())
    try:
        print(f"\n{msgspec.json.encode({'validate': validate, 'bench': bench}[call.pop('command')](**call)).decode()}")
    except AlightError as error:
        sys.exit(str(error))
