"""Runs the installed `alight` command."""

import subprocess
import sys
from pathlib import Path


def alight(*arguments, status=0, python=sys.executable, **options):
    command = [Path(python).with_name("alight"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done
