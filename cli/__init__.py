"""The `alight` command: arguments and display. Each command imports what it needs, so that `--help` is quick."""

import logging
import os
import re
import signal
import sys

from .commands import app
from .secrets import Discreet


def main() -> None:
    if secret := [argument for argument in sys.argv[1:] if ":" in argument and re.search("[@=?]", argument)]:
        sys.stderr = Discreet(sys.stderr, secret)
    handler = logging.StreamHandler()
    logging.getLogger("alight").addHandler(handler)
    logging.getLogger("alight").setLevel(logging.INFO)
    logging.getLogger("alight").propagate = False
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that recordings are ended, and drafts cleared away
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except ModuleNotFoundError as error:
        from ..deploy.doctor import EXTRAS

        if error.name not in EXTRAS["export"]:
            raise
        _stop(f"This needs the export extra ({error}). In Alight's checkout, run: pip install '.[export]'", 2)
    except OSError as error:
        _stop(f"{error.strerror or error}: {error.filename}" if error.filename else str(error), 2)
    except Exception as error:
        from ..runtime.errors import AlightError, CheckFailed

        if not isinstance(error, AlightError):
            raise
        _stop(str(error), 1 if isinstance(error, CheckFailed) else 2)


def _stop(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
